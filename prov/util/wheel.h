/*
 * A timer wheel with a resolution of a millisecond: timers are set and cleared in constant time.
 * Times are in nanoseconds. The owner provides the locking.
 */
#ifndef WEFT_WHEEL_H
#define WEFT_WHEEL_H

#include <stdint.h>

#include "util/list.h"

#define WEFT_NEVER UINT64_MAX
#define WEFT_WHEEL_SLOTS 512

struct weft_timer {
	/* In a slot of the wheel, or in the caller's list of expired timers. */
	struct weft_list node;
	uint64_t due; /* when the timer expires; WEFT_NEVER while it is not set */
};

struct weft_wheel {
	uint64_t tick; /* the first millisecond whose slot has not been collected */
	size_t timers; /* how many are set */
	struct weft_list slots[WEFT_WHEEL_SLOTS]; /* timers, by due millisecond modulo the size */
};

void weft_timer_init(struct weft_timer *timer);
void weft_wheel_init(struct weft_wheel *wheel, uint64_t now);

/* Moves the timer to due, or clears it if due is WEFT_NEVER. */
void weft_wheel_set(struct weft_wheel *wheel, struct weft_timer *timer, uint64_t due);

/*
 * Moves the timers that are due to the list expired. Each counts as set until it is set anew or
 * cleared.
 */
void weft_wheel_collect(struct weft_wheel *wheel, uint64_t now, struct weft_list *expired);

/* When to collect next: at most horizon ahead, or WEFT_NEVER if no timer is set. */
uint64_t weft_wheel_next(const struct weft_wheel *wheel, uint64_t horizon);

#endif
