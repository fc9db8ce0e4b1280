#include "worker/worker.h"

void weft_worker_init(struct weft_worker *worker, struct weft_domain *domain)
{
	worker->domain = domain;
	worker->params = domain->params;
	worker->runtime.waker.fd = domain->service.wake_fd;
	worker->runtime.lifelines = &domain->service.lifelines;
	worker->runtime.uses_gpus = domain->info->caps & FI_HMEM;
	worker->runtime.has_key = domain->key.is_set;
	worker->tracing = fi_log_enabled(&weft_provider, FI_LOG_DEBUG, FI_LOG_EP_DATA);
	worker->epoch = 1;
	worker->glance.due = WEFT_NEVER;
	worker->read_at = weft_os_now();
	worker->now = WEFT_SECOND;
	weft_idmap_init(&worker->runtime.links, WEFT_LINK_INDEX_BITS, 32 - WEFT_LINK_INDEX_BITS);
	weft_list_init(&worker->runtime.jobs);
	weft_list_init(&worker->admission.seated);
	weft_list_init(&worker->admission.waiting);
	weft_list_init(&worker->admission.retrying);
	weft_hash_init(&worker->pins);
	weft_hash_init(&worker->pipelines_by_peer);
	weft_hash_init(&worker->handshakes);
	weft_tickets_init(&worker->tickets);
	weft_list_init(&worker->ready);
	weft_list_init(&worker->corked);
	weft_list_init(&worker->endpoints);
	weft_list_init(&worker->full_endpoints);
	weft_list_init(&worker->served);
	weft_list_init(&worker->canceled);
	weft_list_init(&worker->buffering);
	weft_wheel_init(&worker->wheel, worker->now);
	weft_wheel_init(&worker->far_wheel, worker->now / WEFT_FAR_SCALE);
}

void weft_worker_wake_by(struct weft_worker *worker, uint64_t due)
{
	if (due >= worker->service_due)
		return;
	worker->service_due = 0;
	weft_worker_wake(worker);
	if (worker->sleeps_until)
		weft_worker_clock(worker);
	worker->sleeps_until = 0;
}

void weft_workers_wake(struct weft_domain *domain, const struct weft_worker *except)
{
	for (unsigned i = 0, count = domain->worker_count; i < count; i++) {
		if (domain->workers[i] != except)
			weft_waker_ring(&domain->workers[i]->runtime.waker);
	}
}

void weft_worker_set_timer(struct weft_worker *worker, struct weft_timer *timer, uint64_t due)
{
	weft_wheel_set(&worker->wheel, timer, due);
	weft_worker_wake_by(worker, due);
}

void weft_worker_set_far_timer(struct weft_worker *worker, struct weft_timer *timer, uint64_t due)
{
	uint64_t early = due - WEFT_SECOND;

	if (due == WEFT_NEVER) {
		weft_wheel_set(&worker->far_wheel, timer, WEFT_NEVER);
	} else if (early / WEFT_FAR_SCALE < timer->due) {
		weft_wheel_set(&worker->far_wheel, timer, early / WEFT_FAR_SCALE);
		weft_worker_wake_by(worker, early);
	}
}

void weft_worker_trim(struct weft_worker *worker)
{
	struct weft_garbage **garbage = &worker->runtime.garbage;
	bool again = weft_pool_trim(&worker->ops, garbage);

	again |= weft_pool_trim(&worker->receives, garbage);
	again |= weft_pool_trim(&worker->hot_parts, garbage);
	again |= weft_pool_trim(&worker->registrations, garbage);
	again |= weft_pool_trim(&worker->pipelines, garbage);
	again |= weft_tickets_expire(&worker->tickets, worker->read_at);
	weft_each_transport (transport, worker)
		again |= transport->ops->trim(transport);
	weft_heap_trim(&worker->heap, worker->trimmed == worker->activity, garbage);
	worker->trimmed = worker->activity;
	worker->trim_again = again || worker->heap.idle;
	if (*garbage)
		worker->runtime.deferred |= WEFT_DEFERRED_JOBS;
}
