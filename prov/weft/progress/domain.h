/*
 * A domain as the engine sees it: one lock, which covers everything below the API, and the state
 * of progress. Throughout engine/ the lock must be held, unless a header says otherwise.
 */
#ifndef WEFT_DOMAIN_H
#define WEFT_DOMAIN_H

#include "peer/scheduler.h"
#include "progress/service_thread.h"
#include "util/lock.h"
#include "worker/worker.h"

struct weft_domain {
	struct weft_lock lock;
	atomic_bool
		attended;   /* the application has made progress since the service thread looked */
	atomic_bool prompt; /* it relies on the thread for progress, so naps are short */
	atomic_bool handed_over; /* and now ends the nap */
	unsigned turns;
	bool spinning; /* the last two readings of the clock were close, so one call may skip it */
	uint64_t activity;     /* completions and events so far */
	uint64_t cm_polled_at; /* the last look at the event queues */
	uint64_t cm_activity;  /* and the activity after it */
	unsigned cm_backoff;
	uint64_t trim_due; /* on the system's clock, so that it can be slept for in one piece */
	uint64_t trimmed;  /* the activity at the last trim, unless more could be freed */
	struct weft_pool receives;
	struct weft_list endpoints;
	struct weft_list buffering; /* stored offers to fetch if no receive comes, oldest first */
	struct weft_service service;
	struct weft_worker worker;
};

/* These two take no lock. domain is zeroed; info is the application's. */
int weft_domain_open(struct weft_domain *domain, const struct fi_info *info);
void weft_domain_close(struct weft_domain *domain);

/* Until the lock is released, pthread_cancel does not end the calling thread. */
static inline void weft_domain_defer_cancel(struct weft_domain *domain)
{
	weft_cancel_defer(&domain->worker.core.guard);
}

/*
 * For short messages, to which deferring cancellation would add two atomic instructions. Whatever
 * may reach a system call on such a path must first call weft_domain_defer_cancel.
 */
static inline void weft_domain_enter_fast(struct weft_domain *domain)
{
	weft_lock(&domain->lock);
}

static inline void weft_domain_enter(struct weft_domain *domain)
{
	weft_lock(&domain->lock);
	weft_domain_defer_cancel(domain);
}

/* Finishes what the call has set going, and releases the lock. */
static weft_inline void weft_domain_leave(struct weft_domain *domain)
{
	weft_scheduler_run_ready(&domain->worker);
	weft_cancel_allow(&domain->worker.core.guard);
	if (weft_likely(!domain->worker.alarm)) {
		weft_unlock(&domain->lock);
		return;
	}
	domain->worker.alarm = false;
	weft_unlock(&domain->lock);
	weft_service_wake(domain);
}

/* The caller is about to sleep, and leaves progress to the service thread. Takes no lock. */
static inline void weft_domain_hand_over(struct weft_domain *domain)
{
	domain->prompt = true;
	domain->attended = false;
	domain->handed_over = true;
	weft_service_wake(domain);
}

#endif
