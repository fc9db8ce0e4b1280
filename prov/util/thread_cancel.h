/*
 * Keeps pthread_cancel from ending a thread in the middle of our work. Many system calls of the
 * cores are cancellation points, and a thread that ended there would leave the worker's lock held
 * for ever.
 */
#ifndef WEFT_THREAD_CANCEL_H
#define WEFT_THREAD_CANCEL_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Used only by the thread that holds the lock protecting it. A zeroed guard defers nothing. */
struct weft_thread_cancel_guard {
	bool deferring; /* cancellation is disabled until weft_thread_cancel_allow */
	int state;      /* while deferring: the cancelability state to restore */
};

/* Disables cancellation of this thread. Calls do not nest: one weft_thread_cancel_allow undoes all.
 */
static inline void weft_thread_cancel_defer(struct weft_thread_cancel_guard *guard)
{
	if (guard->deferring)
		return;
	guard->deferring = true;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &guard->state);
}

/*
 * Restores the thread's state. A pthread_cancel that came meanwhile takes effect at its next
 * cancellation point.
 */
static inline void weft_thread_cancel_allow(struct weft_thread_cancel_guard *guard)
{
	if (__builtin_expect(!guard->deferring, 1))
		return;
	guard->deferring = false;
	pthread_setcancelstate(guard->state, NULL);
}

/* Unlike the C library's wrappers, these three are not cancellation points. */
static inline void weft_eventfd_signal(int fd)
{
	syscall(SYS_write, fd, &(uint64_t){ 1 }, sizeof(uint64_t));
}

static inline void weft_eventfd_clear(int fd)
{
	syscall(SYS_read, fd, &(uint64_t){ 0 }, sizeof(uint64_t));
}

static inline void weft_fd_close(int fd)
{
	struct weft_thread_cancel_guard guard = { 0 };

	/* Through the C library, so that ThreadSanitizer sees when the number is free again. */
	weft_thread_cancel_defer(&guard);
	close(fd);
	weft_thread_cancel_allow(&guard);
}

#endif
