#include "worker/standby.h"

#include "util/macros.h"
#include "util/wheel.h"

/*
 * When the service thread must next check for corked frames. It keeps checking while bursts keep
 * coming, so that a sender need not wake it for each one.
 */
static uint64_t weft_standby_cork_due(const struct weft_standby_input *input)
{
	if (input->corked_since)
		return input->corked_since + WEFT_CORK_MAX;
	return input->corked_lately ? input->now + WEFT_CORK_MAX : WEFT_NEVER;
}

/* Takes the new polls into account, and returns whether the application has been polling often. */
static bool weft_standby_count_polls(struct weft_standby *standby,
				     const struct weft_standby_input *input)
{
	uint64_t elapsed = input->now - standby->counted_at;
	uint32_t polls = input->polls - standby->polls;

	standby->counted_at = input->now;
	standby->polls = input->polls;
	if (polls)
		standby->polled_at = input->now;
	/* One call may copy megabytes. But a stream of sends alone must not keep the thread away.
	 */
	if (input->in_call && input->now - standby->polled_at < WEFT_NAP)
		return true;
	/* After a nap one poll is enough, because a check has just shown or will now show more. */
	return polls && (standby->nap_end || polls >= elapsed / WEFT_NAP_CHECK);
}

static void weft_standby_begin_nap(struct weft_standby *standby,
				   const struct weft_standby_input *input)
{
	uint64_t longest = input->automatic || input->sleeps ? WEFT_NAP_PROMPT : WEFT_NAP, length;

	if (!standby->nap_end)
		standby->napping_since = input->now;
	length = weft_min((input->now - standby->napping_since) / 2, longest);
	standby->checking = !standby->checking || length < 2 * WEFT_NAP_CHECK;
	standby->nap_end = input->now + (standby->checking ? WEFT_NAP_CHECK : length);
	if (length == longest)
		standby->duty = 0;
}

/* As weft_standby_decide, but for corked frames. */
static uint64_t weft_standby_next_turn(struct weft_standby *standby,
				       const struct weft_standby_input *input)
{
	uint64_t now = input->now, quiet_until = weft_max(standby->nap_end, standby->deaf_until);
	bool was_listening = standby->listening;

	standby->listening = false;
	if (input->handed_over || input->readable || input->rung)
		standby->due = 0;
	if (!input->handed_over && now < quiet_until)
		return quiet_until;
	if (now < standby->due) {
		standby->listening = true;
		return standby->due;
	}
	/* The last sleep ended with no file descriptor readable, so none is stuck in that state. */
	if (was_listening && !input->readable)
		standby->idle_wakes = 0;
	if (weft_standby_count_polls(standby, input) && !input->handed_over &&
	    now >= standby->duty_end) {
		weft_standby_begin_nap(standby, input);
		return standby->nap_end;
	}
	standby->deserted = standby->nap_end && input->automatic && !input->handed_over;
	standby->nap_end = 0;
	return 0;
}

uint64_t weft_standby_decide(struct weft_standby *standby, const struct weft_standby_input *input)
{
	uint64_t turn = weft_standby_next_turn(standby, input);
	uint64_t cork_due = weft_standby_cork_due(input);

	return cork_due <= input->now ? 0 : weft_min(turn, cork_due);
}

void weft_standby_served(struct weft_standby *standby, uint64_t now, uint64_t sleep,
			 bool found_work)
{
	if (sleep && now < standby->duty_end)
		sleep = weft_max(sleep, WEFT_DUTY_SLEEP);
	/* A turn for corked frames does not end a nap, whose end must still be looked at. */
	if (standby->nap_end)
		standby->due = 0;
	else
		standby->due = sleep == WEFT_NEVER ? WEFT_NEVER : now + sleep;
	standby->idle_wakes = found_work ? 0 : standby->idle_wakes + 1;
	standby->deaf_until = standby->idle_wakes > WEFT_IDLE_WAKES_MAX ? now + WEFT_CORK_MAX : 0;
	if (standby->deserted && found_work) {
		standby->duty = weft_min(weft_max(2 * standby->duty, WEFT_DUTY_MIN), WEFT_DUTY_MAX);
		standby->duty_end = now + standby->duty;
	}
	standby->deserted = false;
}
