/* When the service thread serves a worker, naps, or listens to its descriptors. */
#include "worker/standby.h"

#include <criterion/criterion.h>

#include "util/wheel.h"

#define START (100 * WEFT_SECOND)
#define SERVE 0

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

	cr_assert(decide(&standby, .now = START, .attended = true).nap_begins);
	return standby;
}

Test(standby, a_new_worker_is_served_at_once)
{
	struct weft_standby standby = { 0 };
	struct weft_standby_verdict verdict = decide(&standby, .now = START);

	cr_expect_eq(verdict.until, SERVE);
	cr_expect(!verdict.nap_begins && !standby.listening);
}

Test(standby, a_served_worker_is_left_until_it_is_due)
{
	struct weft_standby standby = listening(WEFT_MS);

	cr_expect_eq(decide(&standby, .now = START + WEFT_MS - 1).until, START + WEFT_MS);
	cr_expect_eq(decide(&standby, .now = START + WEFT_MS).until, SERVE);
	cr_expect(!standby.listening);
	weft_standby_served(&standby, START + WEFT_MS, 0, true);
	cr_expect_eq(decide(&standby, .now = START + WEFT_MS).until, SERVE);
}

Test(standby, an_idle_worker_needs_no_timer_even_if_it_is_polled)
{
	struct weft_standby standby = listening(WEFT_NEVER);

	cr_expect_eq(decide(&standby, .now = 2 * START).until, WEFT_NEVER);
	cr_expect_eq(decide(&standby, .now = 2 * START, .attended = true).until, WEFT_NEVER);
	cr_expect(standby.listening);
}

Test(standby, a_descriptor_the_waker_or_a_sleeper_ends_the_listening)
{
	const struct weft_standby_input inputs[] = { { .now = START, .readable = true },
						     { .now = START, .rung = true },
						     { .now = START, .handed_over = true } };

	for (size_t i = 0; i < 3; i++) {
		struct weft_standby standby = listening(WEFT_NEVER);

		cr_expect_eq(weft_standby_decide(&standby, &inputs[i]).until, SERVE, "input %zu",
			     i);
	}
}

Test(standby, the_thread_naps_for_as_long_as_the_application_polls)
{
	struct weft_standby standby = listening(WEFT_NEVER);
	uint64_t now = START;

	for (int nap = 0; nap < 4; nap++) {
		bool prompt = nap % 2;
		struct weft_standby_verdict verdict = decide(&standby, .now = now, .readable = !nap,
							     .attended = true, .prompt = prompt);

		now += prompt ? WEFT_NAP_PROMPT : WEFT_NAP;
		cr_expect_eq(verdict.until, now);
		cr_expect(verdict.nap_begins && !standby.listening);
	}
	cr_expect_eq(decide(&standby, .now = now).until, SERVE);
}

Test(standby, a_ring_during_a_nap_is_answered_at_its_end)
{
	struct weft_standby standby = napping();
	struct weft_standby_verdict verdict =
		decide(&standby, .now = START + 1, .rung = true, .attended = true);

	cr_expect_eq(verdict.until, START + WEFT_NAP);
	cr_expect(!verdict.nap_begins && !standby.listening);
	cr_expect_eq(decide(&standby, .now = START + WEFT_NAP).until, SERVE);
}

Test(standby, a_sleeper_ends_a_nap_for_good)
{
	struct weft_standby standby = napping();

	cr_expect_eq(decide(&standby, .now = START, .handed_over = true, .attended = true).until,
		     SERVE);
	weft_standby_served(&standby, START, WEFT_NEVER, false);
	cr_expect_eq(decide(&standby, .now = START).until, WEFT_NEVER);
	cr_expect(standby.listening);
}

Test(standby, corked_frames_cut_every_wait_short)
{
	struct weft_standby standbys[] = { listening(WEFT_NEVER), napping(), { 0 } };
	const uint64_t due = START + WEFT_CORK_MAX;

	for (size_t i = 0; i < 3; i++) {
		struct weft_standby_input input = { .corked_since = START, .attended = true };

		input.now = due - 1;
		cr_expect_eq(weft_standby_decide(&standbys[i], &input).until, due, "state %zu", i);
		input.now = due;
		cr_expect_eq(weft_standby_decide(&standbys[i], &input).until, SERVE, "state %zu",
			     i);
	}
}

Test(standby, the_thread_looks_again_after_a_burst_that_has_left)
{
	struct weft_standby standby = listening(WEFT_NEVER);

	cr_expect_eq(decide(&standby, .now = START, .corked_lately = true).until,
		     START + WEFT_CORK_MAX);
	cr_expect_eq(decide(&standby, .now = START + WEFT_CORK_MAX).until, WEFT_NEVER);
}

/* Each time the thread is woken by a descriptor, finds nothing, and listens again. */
static void wake_in_vain(struct weft_standby *standby, unsigned times)
{
	while (times--) {
		cr_assert_eq(decide(standby, .now = START).until, WEFT_NEVER);
		cr_assert_eq(decide(standby, .now = START, .readable = true).until, SERVE);
		weft_standby_served(standby, START, WEFT_NEVER, false);
	}
}

Test(standby, a_stuck_descriptor_is_ignored_for_a_while)
{
	struct weft_standby standby = listening(WEFT_NEVER), handed_over;

	wake_in_vain(&standby, WEFT_IDLE_WAKES_MAX + 1);
	cr_expect_eq(decide(&standby, .now = START).until, START + WEFT_CORK_MAX);
	cr_expect(!standby.listening);
	handed_over = standby;
	cr_expect_eq(decide(&handed_over, .now = START, .handed_over = true).until, SERVE);
	cr_expect_eq(decide(&standby, .now = START + WEFT_CORK_MAX).until, WEFT_NEVER);
	cr_expect(standby.listening);
}

Test(standby, work_or_a_quiet_sleep_shows_that_no_descriptor_is_stuck)
{
	struct weft_standby standby = listening(WEFT_NEVER);

	wake_in_vain(&standby, WEFT_IDLE_WAKES_MAX);
	weft_standby_served(&standby, START, WEFT_NEVER, true);
	wake_in_vain(&standby, WEFT_IDLE_WAKES_MAX);
	decide(&standby, .now = START);
	cr_expect_eq(decide(&standby, .now = START, .rung = true).until, SERVE);
	weft_standby_served(&standby, START, WEFT_NEVER, false);
	wake_in_vain(&standby, WEFT_IDLE_WAKES_MAX - 1);
}
