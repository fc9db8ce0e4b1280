/* When the service thread serves a worker, naps, or listens to its descriptors. */
#include "worker/standby.h"

#include <criterion/criterion.h>

#include "util/macros.h"
#include "util/wheel.h"

#define START (100 * WEFT_SECOND)
#define SERVE 0
#define MANY 1000000 /* polls */

#define decide(standby, ...) \
	weft_standby_decide(standby, &(struct weft_standby_input){ __VA_ARGS__ })

/* One that was served at START, and whose thread has gone to sleep on its descriptors. */
static struct weft_standby listening(uint64_t sleep)
{
	struct weft_standby standby = { 0 };

	weft_standby_served(&standby, START, sleep, true);
	decide(&standby, .now = START);
	cr_assert(standby.listening);
	return standby;
}

/* One whose nap began at START. */
static struct weft_standby napping(void)
{
	struct weft_standby standby = { 0 };

	cr_assert_eq(decide(&standby, .now = START, .polls = MANY), START + WEFT_NAP_CHECK);
	return standby;
}

Test(standby, a_new_worker_is_served_at_once)
{
	struct weft_standby standby = { 0 };

	cr_expect_eq(decide(&standby, .now = START), SERVE);
	cr_expect(!standby.listening);
}

Test(standby, a_served_worker_is_left_until_it_is_due)
{
	struct weft_standby standby = listening(WEFT_MS);

	cr_expect_eq(decide(&standby, .now = START + WEFT_MS - 1), START + WEFT_MS);
	cr_expect_eq(decide(&standby, .now = START + WEFT_MS), SERVE);
	cr_expect(!standby.listening);
	weft_standby_served(&standby, START + WEFT_MS, 0, true);
	cr_expect_eq(decide(&standby, .now = START + WEFT_MS), SERVE);
}

Test(standby, an_idle_worker_needs_no_timer_even_if_it_is_polled)
{
	struct weft_standby standby = listening(WEFT_NEVER);

	cr_expect_eq(decide(&standby, .now = 2 * START), WEFT_NEVER);
	cr_expect_eq(decide(&standby, .now = 2 * START, .polls = 2 * MANY), WEFT_NEVER);
	cr_expect(standby.listening);
}

Test(standby, a_descriptor_the_waker_or_a_sleeper_ends_the_listening)
{
	const struct weft_standby_input inputs[] = { { .now = START, .readable = true },
						     { .now = START, .rung = true },
						     { .now = START, .handed_over = true } };

	for (size_t i = 0; i < 3; i++) {
		struct weft_standby standby = listening(WEFT_NEVER);

		cr_expect_eq(weft_standby_decide(&standby, &inputs[i]), SERVE, "input %zu", i);
	}
}

/* The application polls during each nap, until a time. Returns the number of naps. */
static unsigned spin_until(struct weft_standby *standby, struct weft_standby_input *input,
			   uint64_t end)
{
	unsigned naps = 0;

	for (; input->now < end; naps++) {
		input->polls += MANY;
		input->now = weft_standby_decide(standby, input);
		cr_assert(input->now != SERVE && !standby->listening);
	}
	return naps;
}

Test(standby, naps_grow_for_as_long_as_the_application_polls)
{
	for (int kind = 0; kind < 3; kind++) {
		struct weft_standby_input input = { .now = START,
						    .automatic = kind == 1,
						    .sleeps = kind == 2 };
		uint64_t cycle = WEFT_NAP_CHECK + (kind ? WEFT_NAP_PROMPT : WEFT_NAP);
		struct weft_standby standby = { 0 };

		spin_until(&standby, &input, START + 8 * WEFT_NAP);
		cr_expect_eq(spin_until(&standby, &input, input.now + 10 * cycle), 20);
		cr_expect_eq(weft_standby_decide(&standby, &input), SERVE);
	}
}

Test(standby, a_short_spin_earns_short_naps)
{
	for (uint64_t spin = WEFT_US; spin < 4 * WEFT_NAP; spin += spin / 3) {
		struct weft_standby_input input = { .now = START };
		struct weft_standby standby = { 0 };

		spin_until(&standby, &input, START + spin);
		cr_expect_leq(input.now - (START + spin), weft_max(spin / 2, WEFT_NAP_CHECK));
	}
}

Test(standby, a_check_follows_a_long_nap_and_finds_rare_polls_out)
{
	struct weft_standby_input input = { .now = START };
	struct weft_standby standby = { 0 };

	spin_until(&standby, &input, START + 8 * WEFT_NAP);
	if (standby.checking)
		spin_until(&standby, &input, input.now + 1);
	input.polls += 2;
	cr_assert_eq(weft_standby_decide(&standby, &input), input.now + WEFT_NAP_CHECK);
	input.now += WEFT_NAP_CHECK;
	cr_expect_eq(weft_standby_decide(&standby, &input), SERVE);
}

Test(standby, rare_polls_begin_no_nap)
{
	struct weft_standby standby = { 0 };

	for (uint32_t polls = 1; polls < 5; polls++) {
		uint64_t now = START + polls * WEFT_MS;

		cr_expect_eq(decide(&standby, .now = now, .readable = true, .polls = polls), SERVE);
		weft_standby_served(&standby, now, WEFT_NEVER, true);
	}
}

Test(standby, a_long_call_counts_as_polling_but_not_for_ever)
{
	struct weft_standby_input input = { .now = START + WEFT_NAP_CHECK,
					    .polls = MANY,
					    .in_call = true };
	struct weft_standby standby = napping();

	for (uint64_t until; (until = weft_standby_decide(&standby, &input)); input.now = until)
		cr_assert_lt(input.now, START + WEFT_NAP);
	cr_expect_geq(input.now, START + WEFT_NAP);
}

/* The polls stop in a first nap, at whose end the thread is served. Returns that time. */
static uint64_t desert(struct weft_standby *standby, struct weft_standby_input *input,
		       bool found_work)
{
	spin_until(standby, input, input->now + 1);
	cr_assert_eq(weft_standby_decide(standby, input), SERVE);
	weft_standby_served(standby, input->now, 0, found_work);
	return input->now;
}

Test(standby, traffic_that_has_waited_puts_the_thread_on_duty)
{
	struct weft_standby_input input = { .now = START, .automatic = true };
	struct weft_standby standby = { 0 };

	for (uint64_t duty = WEFT_DUTY_MIN; duty <= 2 * WEFT_DUTY_MAX; duty *= 2) {
		input.now = desert(&standby, &input, true) + weft_min(duty, WEFT_DUTY_MAX) - 1;
		input.polls += MANY;
		cr_assert_eq(weft_standby_decide(&standby, &input), SERVE);
		input.now++;
	}
	spin_until(&standby, &input, input.now + 8 * WEFT_NAP);
	input.now = desert(&standby, &input, true) + WEFT_DUTY_MIN;
	spin_until(&standby, &input, input.now + 1);
}

Test(standby, on_duty_a_sleep_is_never_short)
{
	struct weft_standby_input input = { .now = START, .automatic = true };
	struct weft_standby standby = { 0 };
	uint64_t now = desert(&standby, &input, true);

	weft_standby_served(&standby, now, WEFT_MS, false);
	cr_expect_eq(weft_standby_decide(&standby, &input), now + WEFT_DUTY_SLEEP);
}

Test(standby, there_is_no_duty_without_traffic_or_automatic_progress)
{
	for (int automatic = 0; automatic < 2; automatic++) {
		struct weft_standby_input input = { .now = START, .automatic = automatic };
		struct weft_standby standby = { 0 };

		desert(&standby, &input, !automatic);
		spin_until(&standby, &input, input.now + 1);
	}
}

Test(standby, a_ring_during_a_nap_is_answered_at_its_end)
{
	struct weft_standby standby = napping();

	cr_expect_eq(decide(&standby, .now = START + 1, .rung = true, .polls = MANY),
		     START + WEFT_NAP_CHECK);
	cr_expect(!standby.listening);
	cr_expect_eq(decide(&standby, .now = START + WEFT_NAP_CHECK, .polls = MANY), SERVE);
}

Test(standby, a_sleeper_ends_a_nap_for_good)
{
	struct weft_standby standby = napping();

	cr_expect_eq(decide(&standby, .now = START, .handed_over = true, .polls = 2 * MANY), SERVE);
	weft_standby_served(&standby, START, WEFT_NEVER, false);
	cr_expect_eq(decide(&standby, .now = START), WEFT_NEVER);
	cr_expect(standby.listening);
}

Test(standby, corked_frames_cut_every_wait_short)
{
	struct weft_standby standbys[] = { listening(WEFT_NEVER), napping(), { 0 } };
	const uint64_t due = START + WEFT_NAP_CHECK / 2;

	for (size_t i = 0; i < 3; i++) {
		struct weft_standby_input input = { .corked_since = due - WEFT_CORK_MAX,
						    .polls = 2 * MANY };

		input.now = due - 1;
		cr_expect_eq(weft_standby_decide(&standbys[i], &input), due, "state %zu", i);
		input.now = due;
		cr_expect_eq(weft_standby_decide(&standbys[i], &input), SERVE, "state %zu", i);
	}
}

Test(standby, a_turn_for_corked_frames_does_not_end_a_nap)
{
	struct weft_standby standby = napping();

	cr_expect_eq(decide(&standby, .now = START, .corked_since = 1, .polls = MANY), SERVE);
	weft_standby_served(&standby, START, WEFT_NEVER, true);
	cr_expect_eq(decide(&standby, .now = START, .polls = MANY), START + WEFT_NAP_CHECK);
	cr_expect_eq(decide(&standby, .now = START + WEFT_NAP_CHECK, .polls = MANY), SERVE);
}

Test(standby, the_thread_looks_again_after_a_burst_that_has_left)
{
	struct weft_standby standby = listening(WEFT_NEVER);

	cr_expect_eq(decide(&standby, .now = START, .corked_lately = true), START + WEFT_CORK_MAX);
	cr_expect_eq(decide(&standby, .now = START + WEFT_CORK_MAX), WEFT_NEVER);
}

/* Each time the thread is woken by a descriptor, finds nothing, and listens again. */
static void wake_in_vain(struct weft_standby *standby, unsigned times)
{
	while (times--) {
		cr_assert_eq(decide(standby, .now = START), WEFT_NEVER);
		cr_assert_eq(decide(standby, .now = START, .readable = true), SERVE);
		weft_standby_served(standby, START, WEFT_NEVER, false);
	}
}

Test(standby, a_stuck_descriptor_is_ignored_for_a_while)
{
	struct weft_standby standby = listening(WEFT_NEVER), handed_over;

	wake_in_vain(&standby, WEFT_IDLE_WAKES_MAX + 1);
	cr_expect_eq(decide(&standby, .now = START), START + WEFT_CORK_MAX);
	cr_expect(!standby.listening);
	handed_over = standby;
	cr_expect_eq(decide(&handed_over, .now = START, .handed_over = true), SERVE);
	cr_expect_eq(decide(&standby, .now = START + WEFT_CORK_MAX), WEFT_NEVER);
	cr_expect(standby.listening);
}

Test(standby, work_or_a_quiet_sleep_shows_that_no_descriptor_is_stuck)
{
	struct weft_standby standby = listening(WEFT_NEVER);

	wake_in_vain(&standby, WEFT_IDLE_WAKES_MAX);
	weft_standby_served(&standby, START, WEFT_NEVER, true);
	wake_in_vain(&standby, WEFT_IDLE_WAKES_MAX);
	decide(&standby, .now = START);
	cr_expect_eq(decide(&standby, .now = START, .rung = true), SERVE);
	weft_standby_served(&standby, START, WEFT_NEVER, false);
	wake_in_vain(&standby, WEFT_IDLE_WAKES_MAX - 1);
}
