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

struct weft_standby_verdict weft_standby_decide(struct weft_standby *standby,
						const struct weft_standby_input *input)
{
	uint64_t now = input->now, cork_due = weft_standby_cork_due(input);
	bool urgent = input->handed_over || cork_due <= now;
	bool was_listening = standby->listening;

	standby->listening = false;
	if (urgent || input->readable || input->rung)
		standby->due = 0;
	if (!urgent && now < weft_max(standby->nap_end, standby->deaf_until))
		return (struct weft_standby_verdict){
			.until = weft_min(weft_max(standby->nap_end, standby->deaf_until), cork_due)
		};
	if (now < standby->due) {
		standby->listening = true;
		return (struct weft_standby_verdict){ .until = weft_min(standby->due, cork_due) };
	}
	/* The last sleep ended with no file descriptor readable, so none is stuck in that state. */
	if (was_listening && !input->readable)
		standby->idle_wakes = 0;
	standby->nap_end = 0;
	if (urgent || !input->attended)
		return (struct weft_standby_verdict){ .until = 0 };
	standby->nap_end = now + (input->prompt ? WEFT_NAP_PROMPT : WEFT_NAP);
	return (struct weft_standby_verdict){ .until = weft_min(standby->nap_end, cork_due),
					      .nap_begins = true };
}

void weft_standby_served(struct weft_standby *standby, uint64_t now, uint64_t sleep,
			 bool found_work)
{
	standby->due = sleep == WEFT_NEVER ? WEFT_NEVER : now + sleep;
	standby->idle_wakes = found_work ? 0 : standby->idle_wakes + 1;
	standby->deaf_until = standby->idle_wakes > WEFT_IDLE_WAKES_MAX ? now + WEFT_CORK_MAX : 0;
}
