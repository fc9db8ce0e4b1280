/* A peer's latest connection events, for weft_top and for the log when it is given up. */
#ifndef WEFT_HISTORY_H
#define WEFT_HISTORY_H

#include <stddef.h>
#include <stdint.h>

enum weft_history_event {
	WEFT_HISTORY_DIAL_FAILED,
	WEFT_HISTORY_ACCEPT_FAILED,
	WEFT_HISTORY_CROSSED,
	WEFT_HISTORY_DIALED,
	WEFT_HISTORY_ACCEPTED,
	WEFT_HISTORY_LOST,
	WEFT_HISTORY_GOODBYE,
	WEFT_HISTORY_GIVEN_UP,
};

struct weft_history_entry {
	uint64_t at; /* when the first of the repeats happened */
	int cause;
	uint16_t times; /* how often it happened in a row */
	uint8_t event;  /* enum weft_history_event */
};

/* Most peers have one event in their whole life, so room for more is allocated with the second. */
struct weft_history {
	struct weft_history_entry latest;   /* latest.times is 0 before the first event */
	struct weft_history_entry *earlier; /* the rest, newest first; or NULL */
};

const char *weft_history_event_words(enum weft_history_event event);

void weft_history_fini(struct weft_history *history);

/* Forgets all but the latest event. */
void weft_history_shorten(struct weft_history *history);
/* A repeat of the latest event is only counted, so that a run of dials pushes nothing out. */
void weft_history_add(struct weft_history *history, uint64_t now, enum weft_history_event event,
		      int cause);
/* The latest event for index 0, and so on back. NULL after the earliest that is kept. */
const struct weft_history_entry *weft_history_at(const struct weft_history *history, size_t index);
void weft_history_log(const struct weft_history *history, uint64_t now, const char *peer);

#endif
