#include "progress/service.h"

#include "progress/progress.h"

/* Returns when to look at the worker again, or 0 if it is to be served now. */
static uint64_t weft_service_decide(struct weft_worker *worker)
{
	struct weft_service_flags *flags = &worker->service;
	struct weft_standby_input input = { .readable = worker->watch.readable };
	struct weft_standby_verdict verdict;

	worker->watch.readable = false;
	input.rung = atomic_exchange(&worker->context.waker.rung, false);
	input.corked_lately = atomic_exchange(&flags->corked_lately, false);
	/*
	 * Set before reading corked_since, so that a sender that corks later knows whether to wake
	 * us.
	 */
	flags->watched = input.corked_lately;
	input.corked_since = flags->corked_since;
	input.attended = flags->attended;
	input.prompt = flags->prompt;
	input.handed_over = flags->handed_over;
	input.now = weft_os_now();
	verdict = weft_standby_decide(&worker->watch.standby, &input);
	if (verdict.nap_begins)
		flags->attended = false;
	return verdict.until;
}

void weft_service_serve(struct weft_worker *worker)
{
	uint64_t sleep;
	bool found_work;

	worker->service.handed_over = false;
	weft_worker_enter_fast(worker);
	sleep = weft_progress_unattended(worker);
	found_work = worker->watch.activity != worker->activity;
	worker->watch.activity = worker->activity;
	weft_worker_leave(worker);
	weft_standby_served(&worker->watch.standby, weft_os_now(), sleep, found_work);
}

uint64_t weft_service_step(struct weft_domain *domain)
{
	uint64_t soonest = WEFT_NEVER;

	for (unsigned i = 0, count = domain->worker_count; i < count; i++) {
		struct weft_worker *worker = domain->workers[i];
		uint64_t until = weft_service_decide(worker);

		if (!until) {
			weft_service_serve(worker);
			until = weft_service_decide(worker);
		}
		soonest = weft_min(soonest, until);
	}
	return soonest;
}
