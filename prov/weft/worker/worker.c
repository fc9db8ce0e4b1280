#include "worker/worker.h"

#include "diag/log.h"
#include "peer/op.h"

int weft_worker_open(struct weft_worker *worker, const struct fi_info *info)
{
	int ret;

	weft_params_read(&worker->params);
	ret = weft_core_open(&worker->core, info, &worker->params);
	if (ret)
		return ret;
	worker->eager_limit = weft_traits_eager_limit(&worker->core.traits, &worker->params);
	weft_trailers_open(&worker->trailers, &worker->core);
	worker->epoch = 1;
	worker->read_at = weft_os_now();
	worker->now = WEFT_SECOND;
	weft_list_init(&worker->ready);
	weft_list_init(&worker->corked);
	weft_list_init(&worker->served);
	weft_list_init(&worker->canceled);
	weft_list_init(&worker->full_endpoints);
	weft_pool_init(&worker->ops, sizeof(struct weft_op), NULL);
	weft_hash_init(&worker->regions);
	weft_wheel_init(&worker->wheel, worker->now);
	weft_wheel_init(&worker->far_wheel, worker->now / WEFT_FAR_SCALE);
	return 0;
}

void weft_worker_close(struct weft_worker *worker)
{
	size_t lost = weft_pool_fini(&worker->ops);

	if (lost)
		weft_warn(FI_LOG_DOMAIN, "%zu operations leaked\n", lost);
	weft_heap_fini(&worker->heap);
	weft_hash_fini(&worker->regions);
	weft_trailers_close(&worker->trailers);
	weft_core_close(&worker->core);
}

void weft_worker_wake_by(struct weft_worker *worker, uint64_t due)
{
	if (due >= worker->service_due)
		return;
	worker->service_due = 0;
	worker->alarm = true;
	if (worker->sleeps_until)
		weft_worker_clock(worker);
	worker->sleeps_until = 0;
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

bool weft_worker_trim(struct weft_worker *worker)
{
	bool again = weft_core_trim(&worker->core);

	again |= weft_pool_trim(&worker->ops);
	weft_heap_trim(&worker->heap);
	return again;
}
