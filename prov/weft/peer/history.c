#include "peer/history.h"

#include <string.h>

#include "config/limits.h"
#include "diag/cause.h"
#include "diag/log.h"
#include "util/os.h"

/* Events that are kept besides the latest. */
#define WEFT_HISTORY_EARLIER 7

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

const char *weft_history_event_words(enum weft_history_event event)
{
	return weft_history_words[event];
}

void weft_history_fini(struct weft_history *history)
{
	weft_os_free(history->earlier);
}

void weft_history_shorten(struct weft_history *history)
{
	weft_history_fini(history);
	history->earlier = NULL;
}

/* Without memory the latest event is simply forgotten. */
static void weft_history_make_room(struct weft_history *history)
{
	if (!history->earlier)
		history->earlier = weft_os_zalloc(WEFT_HISTORY_EARLIER * sizeof(history->latest));
	if (!history->earlier)
		return;
	memmove(history->earlier + 1, history->earlier,
		(WEFT_HISTORY_EARLIER - 1) * sizeof(history->latest));
	history->earlier[0] = history->latest;
}

void weft_history_add(struct weft_history *history, uint64_t now, enum weft_history_event event,
		      int cause)
{
	struct weft_history_entry *last = &history->latest;

	if (last->times && last->times < UINT16_MAX && last->event == event &&
	    last->cause == cause) {
		last->times++;
		return;
	}
	if (last->times)
		weft_history_make_room(history);
	*last = (struct weft_history_entry){
		.at = now, .cause = cause, .times = 1, .event = (uint8_t)event
	};
}

const struct weft_history_entry *weft_history_at(const struct weft_history *history, size_t index)
{
	const struct weft_history_entry *entry = &history->latest;

	if (index && (!history->earlier || index > WEFT_HISTORY_EARLIER))
		return NULL;
	if (index)
		entry = &history->earlier[index - 1];
	return entry->times ? entry : NULL;
}

static void weft_history_log_entry(const struct weft_history_entry *entry, uint64_t now,
				   const char *peer)
{
	char text[WEFT_ERR_DATA_SIZE];

	if (!entry->times)
		return;
	weft_warn(FI_LOG_EP_CTRL, "  history of %s, %.3f s ago, x%u: %s%s%s\n", peer,
		  (double)(now - entry->at) / WEFT_SECOND, entry->times,
		  weft_history_words[entry->event], entry->cause ? ": " : "",
		  entry->cause ? weft_cause_text(entry->cause, text, sizeof(text)) : "");
}

void weft_history_log(const struct weft_history *history, uint64_t now, const char *peer)
{
	for (size_t i = history->earlier ? WEFT_HISTORY_EARLIER : 0; i; i--)
		weft_history_log_entry(&history->earlier[i - 1], now, peer);
	weft_history_log_entry(&history->latest, now, peer);
}
