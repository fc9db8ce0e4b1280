/* Progress: the core's completions, its connection events, and the timers. */
#ifndef WEFT_PROGRESS_H
#define WEFT_PROGRESS_H

#include "progress/domain.h"

/* On the application's behalf. */
void weft_progress(struct weft_domain *domain);

/*
 * On the service thread's. Returns how long it may sleep if the core's descriptors and the doorbell
 * stay quiet: 0, a time, or WEFT_NEVER.
 */
uint64_t weft_progress_unattended(struct weft_domain *domain);

#define WEFT_PAUSE_MIN (20 * WEFT_US)
#define WEFT_PAUSE_MAX WEFT_MS

/* For a call that polls: lets go of the lock for a while, and returns the next, longer pause. */
uint64_t weft_progress_pause(struct weft_domain *domain, uint64_t pause);

#endif
