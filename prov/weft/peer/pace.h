/*
 * Packing: whether a frame that the application has just posted leaves now, or waits for the next.
 * A lone frame leaves. Those that follow it closely are held until the next progress call, unless
 * holding has lately cost this peer more time than it saved.
 */
#ifndef WEFT_PACE_H
#define WEFT_PACE_H

#include "peer/stream.h"

/* The service thread sends frames that have been held for this long. */
#define WEFT_HOLD_MAX (700 * WEFT_US)

void weft_pace_decide(struct weft_peer *peer, bool more);

/* Call it after each such frame. more is FI_MORE. */
static inline void weft_pace_frame(struct weft_peer *peer, size_t size, bool more)
{
	if (peer->pace.hold == WEFT_HOLD_BURST)
		peer->pace.frames++;
	else
		weft_pace_decide(peer, more);
	/* If its like would not fit, waiting gains nothing. */
	if (peer->stream.open && peer->stream.open->size + size > peer->stream.packet_size)
		weft_stream_flush(peer);
}

/* Ends every burst. */
void weft_pace_release(struct weft_hub *hub, bool by_timer);

/* The application has called for progress. */
static inline void weft_pace_turn(struct weft_hub *hub)
{
	hub->epoch++;
	if (!weft_list_empty(&hub->held))
		weft_pace_release(hub, false);
}

#endif
