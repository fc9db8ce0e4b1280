#include "progress/service.h"

#include "progress/progress.h"
#include "progress/shortage.h"

/* How soon the thread comes back to a worker whose lock was taken. */
#define WEFT_SERVICE_RETRY (50 * WEFT_US)

/* Returns when to look at the worker again, or 0 if it is to be served now. */
static uint64_t weft_service_decide(struct weft_worker *worker)
{
	struct weft_service_flags *flags = &worker->service;
	struct weft_standby_input input = { .readable = worker->watch.readable };

	worker->watch.readable = false;
	input.rung = atomic_exchange(&worker->runtime.waker.rung, false);
	input.corked_lately = atomic_exchange(&flags->corked_lately, false);
	/*
	 * Set before reading corked_since, so that a sender that corks later knows whether to wake
	 * us.
	 */
	flags->watched = input.corked_lately;
	input.corked_since = flags->corked_since;
	input.polls = flags->polls;
	input.in_call = worker->lock.state != WEFT_LOCK_FREE || flags->in_jobs;
	input.automatic = worker->domain->info->domain_attr->data_progress == FI_PROGRESS_AUTO;
	input.sleeps = flags->sleeps;
	input.handed_over = flags->handed_over;
	input.now = weft_os_now();
	return weft_standby_decide(&worker->watch.standby, &input);
}

/* Releases the lock, which the caller has taken. */
static void weft_service_serve_locked(struct weft_worker *worker)
{
	uint64_t sleep;

	worker->service.handed_over = false;
	worker->service.serving = true;
	sleep = weft_progress_unattended(worker);
	worker->service.serving = false;
	worker->watch.found_work = worker->watch.activity != worker->activity;
	worker->watch.activity = worker->activity;
	weft_worker_leave_as(worker, false);
	weft_standby_served(&worker->watch.standby, weft_os_now(), sleep, worker->watch.found_work);
}

void weft_service_serve(struct weft_worker *worker)
{
	weft_worker_enter_fast(worker);
	weft_service_serve_locked(worker);
}

/* Waiting for one worker's lock would leave the others unserved, and their threads asleep. */
static uint64_t weft_service_visit(struct weft_worker *worker, bool has_siblings)
{
	if (!has_siblings)
		weft_service_serve(worker);
	else if (weft_lock_try(&worker->lock))
		weft_service_serve_locked(worker);
	else
		return weft_os_now() + WEFT_SERVICE_RETRY;
	return weft_service_decide(worker);
}

uint64_t weft_service_step(struct weft_domain *domain)
{
	uint64_t soonest = WEFT_NEVER;

	for (unsigned i = 0, count = domain->worker_count; i < count; i++) {
		struct weft_worker *worker = domain->workers[i];
		uint64_t until = weft_service_decide(worker);

		if (!until)
			until = weft_service_visit(worker, count > 1);
		soonest = weft_min(soonest, until);
	}
	if (domain->budget.is_short)
		weft_shortage_spread(domain);
	return soonest;
}
