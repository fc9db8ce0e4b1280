/*
 * The values of a completion counter. Endpoints of several workers may count on it. Needs no lock.
 */
#ifndef WEFT_COUNTER_H
#define WEFT_COUNTER_H

#include "storage/wait.h"

struct weft_counter {
	_Atomic uint64_t successes;
	_Atomic uint64_t errors;
	struct weft_wait *wait; /* signaled at each change */
};

/* counter may be NULL. */
static inline void weft_counter_count(struct weft_counter *counter, bool success)
{
	if (!counter)
		return;
	if (success)
		counter->successes++;
	else
		counter->errors++;
	weft_wait_signal(counter->wait);
}

#endif
