#include "util/lock.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "util/os.h"

/* A thread that polls frees its lock only for moments, which a sleeper would miss. */
#define WEFT_LOCK_SPINS 256

__attribute__((cold, noinline)) void weft_lock_wait(struct weft_lock *lock)
{
	while (atomic_exchange_explicit(&lock->state, WEFT_LOCK_WANTED, memory_order_acquire) !=
	       WEFT_LOCK_FREE)
		syscall(SYS_futex, &lock->state, FUTEX_WAIT_PRIVATE, WEFT_LOCK_WANTED, NULL, NULL,
			0);
}

__attribute__((cold, noinline)) void weft_lock_wake(struct weft_lock *lock)
{
	syscall(SYS_futex, &lock->state, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}

bool weft_lock_within(struct weft_lock *lock, uint64_t nanoseconds)
{
	const struct timespec timeout = { .tv_nsec = (long)nanoseconds };
	uint64_t end = weft_os_now() + nanoseconds;

	for (unsigned i = 0; i < WEFT_LOCK_SPINS; i++) {
		if (weft_lock_try(lock))
			return true;
	}
	while (atomic_exchange_explicit(&lock->state, WEFT_LOCK_WANTED, memory_order_acquire) !=
	       WEFT_LOCK_FREE) {
		if (weft_os_now() >= end)
			return false;
		syscall(SYS_futex, &lock->state, FUTEX_WAIT_PRIVATE, WEFT_LOCK_WANTED, &timeout,
			NULL, 0);
	}
	return true;
}
