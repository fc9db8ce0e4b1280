/*
 * A domain's workers: opening them, choosing one for an endpoint, and calls that concern several.
 * Call these without any lock, unless they say otherwise. A set of workers is a mask of their
 * indexes.
 */
#ifndef WEFT_WORKERS_H
#define WEFT_WORKERS_H

#include "progress/progress.h"

#define WEFT_ALL_WORKERS UINT64_MAX

/* Opens the first worker, and starts the service thread. domain is zeroed, and info outlives it. */
int weft_domain_open(struct weft_domain *domain, const struct fi_info *info);
void weft_domain_close(struct weft_domain *domain);

/* These take and release every lock, in order to change an address vector or the regions. */
void weft_domain_enter(struct weft_domain *domain);
void weft_domain_leave(struct weft_domain *domain);

/*
 * The worker for an endpoint that shares no queue with another: a new one if a thread may gain from
 * that. The domain's lock must be held.
 */
struct weft_worker *weft_workers_choose(struct weft_domain *domain);

/* Makes progress on a set of workers, or on the first if the set is empty. */
void weft_workers_progress(struct weft_domain *domain, uint64_t set);

/* The calling thread is about to sleep, and leaves these workers and its own to the service thread.
 */
void weft_workers_hand_over(struct weft_domain *domain, uint64_t set);

void weft_workers_help_one(struct weft_worker *worker);

/*
 * After a poll that found nothing. What it waits for may be due from another endpoint of the same
 * thread, so it also polls one of that thread's other workers. Those of other threads are left
 * alone.
 */
static inline void weft_workers_help(struct weft_worker *worker)
{
	if (weft_unlikely(
		    atomic_load_explicit(&worker->domain->worker_count, memory_order_relaxed) > 1))
		weft_workers_help_one(worker);
}

/* For a call that polls, with the lock held: releases it for a while, and returns a longer pause.
 */
uint64_t weft_workers_pause(struct weft_worker *worker, uint64_t pause);

#endif
