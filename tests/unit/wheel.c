/* The timer wheel: never early, at most a tick late, whatever the clock does. */
#include "util/wheel.h"

#include <criterion/criterion.h>

#include "fakes.h"
#include "util/os.h"

static struct weft_timer timers[50];
static struct weft_wheel wheel;

static size_t expire(uint64_t now)
{
	struct weft_list expired, *node;
	size_t count = 0;

	weft_list_init(&expired);
	weft_wheel_collect(&wheel, now, &expired);
	for (; (node = weft_list_pop(&expired)); count++) {
		struct weft_timer *timer = weft_owner(node, struct weft_timer, node);

		if (timer->due > now)
			cr_assert_fail("a timer fired early");
		weft_wheel_set(&wheel, timer, WEFT_NEVER);
	}
	return count;
}

static uint64_t earliest(void)
{
	uint64_t due = WEFT_NEVER;

	for (size_t i = 0; i < weft_count(timers); i++)
		due = weft_min(due, timers[i].due);
	return due;
}

/* Spans from a fraction of a tick to many turns of the wheel. */
static uint64_t random_span(void)
{
	return random_below(WEFT_MS << random_below(13));
}

Test(wheel, timers_fire_within_a_tick_of_their_time)
{
	uint64_t now = 12345 * WEFT_SECOND;
	size_t fired = 0;

	weft_wheel_init(&wheel, now);
	for (size_t i = 0; i < weft_count(timers); i++)
		weft_timer_init(&timers[i]);

	for (int step = 0; step < 30000; step++) {
		struct weft_timer *timer = &timers[random_below(weft_count(timers))];
		uint64_t next;

		weft_wheel_set(&wheel, timer, random_below(8) ? now + random_span() : WEFT_NEVER);
		next = weft_wheel_next(&wheel, 100 * WEFT_MS);
		if (earliest() == WEFT_NEVER ? next != WEFT_NEVER : next > earliest() + WEFT_MS)
			cr_assert_fail("a sleeper would wake at the wrong time in step %d", step);

		now += random_below(50) ? random_below(3 * WEFT_MS) : random_span();
		fired += expire(now);
		if (earliest() <= now - WEFT_MS)
			cr_assert_fail("a timer is late in step %d", step);
	}
	cr_expect_gt(fired, 1000);
	expire(now + 3600 * WEFT_SECOND);
	cr_expect_eq(weft_wheel_next(&wheel, WEFT_SECOND), WEFT_NEVER);
}

Test(wheel, a_time_in_the_past_fires_at_the_next_tick)
{
	weft_wheel_init(&wheel, 10 * WEFT_SECOND);
	weft_timer_init(&timers[0]);
	expire(11 * WEFT_SECOND);
	weft_wheel_set(&wheel, &timers[0], WEFT_SECOND);
	cr_expect_eq(expire(11 * WEFT_SECOND + WEFT_MS), 1);
}
