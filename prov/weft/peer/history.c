#include "peer/history.h"

#include "base/cause.h"
#include "base/limits.h"
#include "base/log.h"
#include "util/macros.h"
#include "util/os.h"

static const char *const weft_history_words[] = {
	[WEFT_HISTORY_DIAL_FAILED] = "our dial failed",
	[WEFT_HISTORY_ACCEPT_FAILED] = "accepting its dial failed",
	[WEFT_HISTORY_CROSSED] = "our dial crossed its own",
	[WEFT_HISTORY_DIALED] = "connected by our dial",
	[WEFT_HISTORY_ACCEPTED] = "connected by its dial",
	[WEFT_HISTORY_LOST] = "connection lost",
	[WEFT_HISTORY_GOODBYE] = "it said goodbye",
	[WEFT_HISTORY_GIVEN_UP] = "given up",
};

void weft_history_add(struct weft_history *history, uint64_t now, enum weft_history_event event,
		      int cause)
{
	struct weft_history_entry *last =
		&history->entries[(history->count - 1) % WEFT_HISTORY_SIZE];

	if (last->times && last->times < UINT16_MAX && last->event == event &&
	    last->cause == cause) {
		last->times++;
		return;
	}
	history->entries[history->count++ % WEFT_HISTORY_SIZE] = (struct weft_history_entry){
		.at = now, .cause = cause, .times = 1, .event = (uint8_t)event
	};
}

void weft_history_log(const struct weft_history *history, uint64_t now, const char *peer)
{
	char text[WEFT_ERR_DATA_SIZE];

	for (unsigned back = weft_min(history->count, WEFT_HISTORY_SIZE); back; back--) {
		const struct weft_history_entry *entry =
			&history->entries[(history->count - back) % WEFT_HISTORY_SIZE];

		weft_warn(FI_LOG_EP_CTRL, "  history of %s, %.3f s ago, x%u: %s%s%s\n", peer,
			  (double)(now - entry->at) / WEFT_SECOND, entry->times,
			  weft_history_words[entry->event], entry->cause ? ": " : "",
			  entry->cause ? weft_cause_text(entry->cause, text, sizeof(text)) : "");
	}
}
