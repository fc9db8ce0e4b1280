/*
 * Keeps pthread_cancel from ending a thread in the middle of our work. Many system calls of the
 * cores are cancellation points, and a thread that ended there would take our lock with it.
 */
#ifndef WEFT_THREAD_CANCEL_H
#define WEFT_THREAD_CANCEL_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Belongs to the thread that holds the lock that covers it. A zeroed one defers nothing. */
struct weft_cancel_guard {
	bool deferring;
	int state; /* the thread's own cancelability, while deferring */
};

/* Harmless if repeated: one weft_cancel_allow undoes all. */
static inline void weft_cancel_defer(struct weft_cancel_guard *guard)
{
	if (guard->deferring)
		return;
	guard->deferring = true;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &guard->state);
}

/* A request that came meanwhile takes effect at the thread's next cancellation point. */
static inline void weft_cancel_allow(struct weft_cancel_guard *guard)
{
	if (__builtin_expect(!guard->deferring, 1))
		return;
	guard->deferring = false;
	pthread_setcancelstate(guard->state, NULL);
}

/* Unlike the C library's wrappers, these three are no cancellation points. */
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
	syscall(SYS_close, fd);
}

#endif
