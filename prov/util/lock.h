/*
 * A futex lock. Uncontended, locking and unlocking cost one atomic instruction each, where a
 * pthread mutex costs thirty instructions. It is not recursive. A zeroed one is free.
 */
#ifndef WEFT_LOCK_H
#define WEFT_LOCK_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "util/macros.h"

enum weft_lock_state {
	WEFT_LOCK_FREE,
	WEFT_LOCK_HELD,
	WEFT_LOCK_WANTED, /* held, and another thread may be asleep on it */
};

struct weft_lock {
	atomic_uint state; /* an enum weft_lock_state; the futex word */
};

/* The contended paths of weft_lock and weft_unlock. */
void weft_lock_wait(struct weft_lock *lock);
void weft_lock_wake(struct weft_lock *lock);
/* Takes the lock and returns true, unless that takes about so many nanoseconds, below a second. */
bool weft_lock_within(struct weft_lock *lock, uint64_t nanoseconds);

static inline bool weft_lock_try(struct weft_lock *lock)
{
	unsigned state = WEFT_LOCK_FREE;

	return atomic_compare_exchange_strong_explicit(&lock->state, &state, WEFT_LOCK_HELD,
						       memory_order_acquire, memory_order_relaxed);
}

static inline void weft_lock(struct weft_lock *lock)
{
	if (weft_unlikely(!weft_lock_try(lock)))
		weft_lock_wait(lock);
}

static inline void weft_unlock(struct weft_lock *lock)
{
	if (weft_unlikely(atomic_exchange_explicit(&lock->state, WEFT_LOCK_FREE,
						   memory_order_release) == WEFT_LOCK_WANTED))
		weft_lock_wake(lock);
}

#endif
