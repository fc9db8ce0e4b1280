#include "util/wheel.h"

#include "util/os.h"

void weft_timer_init(struct weft_timer *timer)
{
	weft_list_init(&timer->node);
	timer->due = WEFT_NEVER;
}

void weft_wheel_init(struct weft_wheel *wheel, uint64_t now)
{
	wheel->tick = now / WEFT_MS;
	wheel->timers = 0;
	for (size_t i = 0; i < WEFT_WHEEL_SLOTS; i++)
		weft_list_init(&wheel->slots[i]);
}

void weft_wheel_set(struct weft_wheel *wheel, struct weft_timer *timer, uint64_t due)
{
	uint64_t tick;

	weft_list_remove(&timer->node);
	wheel->timers -= timer->due != WEFT_NEVER;
	timer->due = due;
	if (due == WEFT_NEVER)
		return;
	wheel->timers++;
	tick = weft_max((due + WEFT_MS - 1) / WEFT_MS, wheel->tick);
	weft_list_append(&wheel->slots[tick % WEFT_WHEEL_SLOTS], &timer->node);
}

void weft_wheel_collect(struct weft_wheel *wheel, uint64_t now, struct weft_list *expired)
{
	uint64_t last = now / WEFT_MS;

	if (last >= wheel->tick + WEFT_WHEEL_SLOTS)
		wheel->tick = last - WEFT_WHEEL_SLOTS + 1;
	for (; wheel->tick <= last; wheel->tick++) {
		weft_list_each_safe (node, &wheel->slots[wheel->tick % WEFT_WHEEL_SLOTS]) {
			if (weft_owner(node, struct weft_timer, node)->due <= now)
				weft_list_move(expired, node);
		}
	}
}

uint64_t weft_wheel_next(const struct weft_wheel *wheel, uint64_t horizon)
{
	uint64_t tick = wheel->tick, last = tick + horizon / WEFT_MS - 1;

	if (!wheel->timers)
		return WEFT_NEVER;
	while (tick < last && weft_list_empty(&wheel->slots[tick % WEFT_WHEEL_SLOTS]))
		tick++;
	return tick * WEFT_MS;
}
