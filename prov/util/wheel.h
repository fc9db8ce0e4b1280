/* Timers with a resolution of a millisecond, set and cleared in constant time. */
#ifndef WEFT_WHEEL_H
#define WEFT_WHEEL_H

#include <stdint.h>

#include "util/list.h"

#define WEFT_NEVER UINT64_MAX
#define WEFT_WHEEL_SLOTS 512

struct weft_timer {
	struct weft_list node;
	uint64_t due; /* WEFT_NEVER while it is not set */
};

struct weft_wheel {
	uint64_t tick; /* the first that has not been collected */
	size_t timers;
	struct weft_list slots[WEFT_WHEEL_SLOTS];
};

void weft_timer_init(struct weft_timer *timer);
void weft_wheel_init(struct weft_wheel *wheel, uint64_t now);

/* Moves the timer to due, or clears it if due is WEFT_NEVER. */
void weft_wheel_set(struct weft_wheel *wheel, struct weft_timer *timer, uint64_t due);

/* Moves the timers that are due to expired; each stays set until it is set anew or cleared. */
void weft_wheel_collect(struct weft_wheel *wheel, uint64_t now, struct weft_list *expired);

/* When to collect next: at most horizon ahead, or WEFT_NEVER if no timer is set. */
uint64_t weft_wheel_next(const struct weft_wheel *wheel, uint64_t horizon);

#endif
