#include "util/lock.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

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
