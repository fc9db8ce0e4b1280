/*
 * Packing: whether a frame that the application has just posted leaves now, or waits for the next.
 * A lone frame leaves. Those that follow it closely are held until the next progress call, unless
 * holding has lately cost this peer more time than it saved.
 */
#ifndef WEFT_COALESCE_H
#define WEFT_COALESCE_H

#include "peer/output.h"

void weft_coalesce_decide(struct weft_peer *peer, bool more);

/* Call it after each such frame, which carried size bytes. more is FI_MORE. */
static inline void weft_coalesce_frame(struct weft_peer *peer, size_t size, bool more)
{
	struct weft_hot *hot = peer->hot;

	if (hot->coalescer.cork == WEFT_CORK_BURST)
		hot->coalescer.frames++;
	else
		weft_coalesce_decide(peer, more);
	/* Flush now if another frame of this size would not fit: the cork could not merge anything
	 * more. */
	if (weft_stream_would_overflow(&hot->stream, size))
		weft_output_flush(peer);
}

/* Ends every burst. */
void weft_coalesce_uncork(struct weft_worker *worker, bool by_timer);

/* The application has called for progress. */
static inline void weft_coalesce_end_bursts(struct weft_worker *worker)
{
	worker->epoch++;
	if (!weft_list_empty(&worker->corked))
		weft_coalesce_uncork(worker, false);
}

#endif
