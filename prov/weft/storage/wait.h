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
	atomic_bool signaled; /* set since the last reset, so further signals need do nothing */
	atomic_uint sequence; /* the futex word: counts wake-ups */
	atomic_uint sleepers; /* threads in weft_wait_sleep */
	atomic_int fd;        /* the eventfd, or -1 until weft_wait_fd makes it */
};

void weft_wait_init(struct weft_wait *wait);
void weft_wait_fini(struct weft_wait *wait);
/* Returns the eventfd, which the first call creates, or a negative error. */
int weft_wait_fd(struct weft_wait *wait);

/* Wakes all sleepers and makes the eventfd readable, even if already signaled. */
void weft_wait_wake(struct weft_wait *wait);

/* Wakes the sleepers, unless that was done since the last reset. wait may be NULL. */
static inline void weft_wait_signal(struct weft_wait *wait)
{
	if (wait && !atomic_load(&wait->signaled))
		weft_wait_wake(wait);
}

/*
 * Arms the wait for the next signal. Returns a ticket, with which weft_wait_sleep does not miss a
 * signal that comes in between.
 */
unsigned weft_wait_reset(struct weft_wait *wait);

/* The time at which a timeout in milliseconds ends; a negative one never does. */
uint64_t weft_wait_deadline(int timeout);

/*
 * Returns 0 when the caller should check its condition again, -FI_ETIMEDOUT, or -FI_EINTR after a
 * signal handler ran. It is this module's only cancellation point.
 */
int weft_wait_sleep(struct weft_wait *wait, unsigned ticket, uint64_t deadline);

#endif
