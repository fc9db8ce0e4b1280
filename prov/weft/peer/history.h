/* A peer's latest connection events, logged when it is given up. */
#ifndef WEFT_HISTORY_H
#define WEFT_HISTORY_H

#include <stdint.h>

#define WEFT_HISTORY_SIZE 8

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
	uint64_t at;
	int cause;
	uint16_t times;
	uint8_t event;
};

struct weft_history {
	struct weft_history_entry entries[WEFT_HISTORY_SIZE];
	unsigned count;
};

/* A repeat of the last event is only counted, so that a run of dials hides nothing. */
void weft_history_add(struct weft_history *history, uint64_t now, enum weft_history_event event,
		      int cause);
void weft_history_log(const struct weft_history *history, uint64_t now, const char *peer);

#endif
