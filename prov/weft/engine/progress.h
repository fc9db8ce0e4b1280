/* Progress: the core's completions, its connection events, and the timers. */
#ifndef WEFT_PROGRESS_H
#define WEFT_PROGRESS_H

#include "engine/domain.h"
#include "peer/pace.h"

/* On the application's behalf. */
void weft_progress(struct weft_domain *domain);

/* The application has come for completions that are already there: only held frames leave. */
static inline void weft_progress_lightly(struct weft_domain *domain)
{
	atomic_store_explicit(&domain->attended, true, memory_order_relaxed);
	weft_pace_turn(&domain->hub);
}

/*
 * On the service thread's. Returns how long it may sleep if the core's descriptors and the doorbell
 * stay quiet: 0, a time, or WEFT_NEVER.
 */
uint64_t weft_progress_unattended(struct weft_domain *domain);

#endif
