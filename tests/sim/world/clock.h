/* The virtual clock, and the timers that drive everything. */
#ifndef SIM_CLOCK_H
#define SIM_CLOCK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/os.h"

#define SIM_EPOCH WEFT_SECOND
#define SIM_NEVER UINT64_MAX

/* Zeroed, a timer is stopped. Timers that are due together fire in the order of their setting. */
struct sim_timer {
	void (*fire)(struct sim_timer *timer);
	uint64_t at, order; /* when it is due, and its rank among timers due then */
	size_t slot;        /* in the heap, from 1; 0 when stopped */
};

extern uint64_t sim_now;

/* Goes back to the epoch, and forgets the timers. */
void sim_clock_reset(void);

void sim_timer_set(struct sim_timer *timer, uint64_t at);
void sim_timer_stop(struct sim_timer *timer);

/*
 * Fires the next timer if it is due by limit, and returns whether it did. Timers may call it too.
 */
bool sim_step(uint64_t limit);
/* Advances the clock by duration, and fires the timers that fall due. */
void sim_run(uint64_t duration);

#endif
