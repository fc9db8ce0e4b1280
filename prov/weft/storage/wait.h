/*
 * What a thread sleeps on until a queue or counter changes: a futex for our own blocking calls,
 * and an eventfd once the application asks for one. Needs no lock, since a wait set spans domains.
 * A sleeper resets, then checks its condition, then sleeps; whoever changes the condition signals.
 */
#ifndef WEFT_WAIT_H
#define WEFT_WAIT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct weft_wait {
	atomic_bool signaled;
	atomic_uint sequence;
	atomic_uint sleepers;
	atomic_int fd;
};

void weft_wait_init(struct weft_wait *wait);
void weft_wait_fini(struct weft_wait *wait);
/* Returns the descriptor or a negative error. */
int weft_wait_fd(struct weft_wait *wait);

void weft_wait_wake(struct weft_wait *wait);

/* wait may be NULL. */
static inline void weft_wait_signal(struct weft_wait *wait)
{
	if (wait && !atomic_load(&wait->signaled))
		weft_wait_wake(wait);
}

/* Returns the ticket for weft_wait_sleep. */
unsigned weft_wait_reset(struct weft_wait *wait);

/* The time at which a timeout in milliseconds ends; a negative one never does. */
uint64_t weft_wait_deadline(int timeout);

/*
 * Returns 0 when it is worth looking again, -FI_ETIMEDOUT, or -FI_EINTR after a signal handler.
 * It is the only cancellation point here.
 */
int weft_wait_sleep(struct weft_wait *wait, unsigned ticket, uint64_t deadline);

#endif
