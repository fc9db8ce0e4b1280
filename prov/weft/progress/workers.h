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

/*
 * Take and release the domain's lock and every worker's, to change an address vector or a region.
 */
void weft_domain_enter(struct weft_domain *domain);
void weft_domain_leave(struct weft_domain *domain);

/*
 * Chooses the worker for an endpoint that shares no queue with another: an unused one, else a new
 * one if the limits allow, else the one with the fewest users. The domain's lock must be held.
 */
struct weft_worker *weft_workers_choose(struct weft_domain *domain);

/* Makes progress on a set of workers, or on the first if the set is empty. */
void weft_workers_progress(struct weft_domain *domain, uint64_t set);

/*
 * Call it before sleeping: has the service thread take over the set of workers (the first, if the
 * set is empty) and the others that the calling thread uses. except, which may be NULL, is a worker
 * on whose file descriptors the caller sleeps itself.
 */
void weft_workers_hand_over(struct weft_domain *domain, uint64_t set,
			    const struct weft_worker *except);

/* The slow path of weft_workers_help. */
void weft_workers_help_one(struct weft_worker *worker);

/*
 * Call it after a poll of worker that found nothing. The awaited completion may depend on another
 * endpoint of the calling thread, so this polls one of that thread's other workers, in turn.
 * Workers that other threads use are left alone.
 */
static inline void weft_workers_help(struct weft_worker *worker)
{
	if (weft_unlikely(
		    atomic_load_explicit(&worker->domain->worker_count, memory_order_relaxed) > 1))
		weft_workers_help_one(worker);
}

/*
 * For a loop that polls with the worker's lock held. Releases the lock, polls the calling thread's
 * other workers, sleeps for pause nanoseconds, and retakes the lock. Returns the next, longer
 * pause.
 */
uint64_t weft_workers_pause(struct weft_worker *worker, uint64_t pause);

#endif
