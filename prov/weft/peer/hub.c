#include "peer/hub.h"

#include "base/log.h"
#include "peer/op.h"

int weft_hub_open(struct weft_hub *hub, const struct fi_info *info)
{
	int ret;

	weft_params_read(&hub->params);
	ret = weft_core_open(&hub->core, info, &hub->params);
	if (ret)
		return ret;
	hub->eager_limit = weft_traits_eager_limit(&hub->core.traits, &hub->params);
	weft_trailers_open(&hub->trailers, &hub->core);
	hub->epoch = 1;
	hub->read_at = weft_os_now();
	hub->now = WEFT_SECOND;
	weft_list_init(&hub->ready);
	weft_list_init(&hub->held);
	weft_list_init(&hub->served);
	weft_list_init(&hub->canceled);
	weft_list_init(&hub->full_ports);
	weft_pool_init(&hub->ops, sizeof(struct weft_op), NULL);
	weft_hash_init(&hub->regions);
	weft_wheel_init(&hub->wheel, hub->now);
	weft_wheel_init(&hub->far_wheel, hub->now / WEFT_FAR_SCALE);
	return 0;
}

void weft_hub_close(struct weft_hub *hub)
{
	size_t lost = weft_pool_fini(&hub->ops);

	if (lost)
		weft_warn(FI_LOG_DOMAIN, "%zu operations leaked\n", lost);
	weft_heap_fini(&hub->heap);
	weft_hash_fini(&hub->regions);
	weft_trailers_close(&hub->trailers);
	weft_core_close(&hub->core);
}

void weft_hub_wake_by(struct weft_hub *hub, uint64_t due)
{
	if (due >= hub->service_due)
		return;
	hub->service_due = 0;
	hub->alarm = true;
	if (hub->sleeps_until)
		weft_hub_clock(hub);
	hub->sleeps_until = 0;
}

void weft_hub_set_timer(struct weft_hub *hub, struct weft_timer *timer, uint64_t due)
{
	weft_wheel_set(&hub->wheel, timer, due);
	weft_hub_wake_by(hub, due);
}

void weft_hub_set_far_timer(struct weft_hub *hub, struct weft_timer *timer, uint64_t due)
{
	uint64_t early = due - WEFT_SECOND;

	if (due == WEFT_NEVER) {
		weft_wheel_set(&hub->far_wheel, timer, WEFT_NEVER);
	} else if (early / WEFT_FAR_SCALE < timer->due) {
		weft_wheel_set(&hub->far_wheel, timer, early / WEFT_FAR_SCALE);
		weft_hub_wake_by(hub, early);
	}
}

bool weft_hub_trim(struct weft_hub *hub)
{
	bool again = weft_core_trim(&hub->core);

	again |= weft_pool_trim(&hub->ops);
	weft_heap_trim(&hub->heap);
	return again;
}
