/*
 * Coalescing: whether a frame that the application has just posted is sent now, or waits to share a
 * packet with the next. A lone frame is sent. Frames that follow it closely are corked until the
 * next progress call, unless corking has lately cost this peer more time than it saved.
 */
#ifndef WEFT_COALESCE_H
#define WEFT_COALESCE_H

#include "peer/output.h"

/* After this many lone messages in a row, the next are sent without reading the clock. */
#define WEFT_LONES_TIMED 16

/* Whether a frame without FI_MORE would be the first since a progress call, and so not corked. */
static inline bool weft_coalesce_is_lone(const struct weft_peer *peer)
{
	return peer->hot->coalescer.epoch != peer->worker->epoch;
}

/*
 * Call it after sending a lone message. If that is not timed, a frame that does follow it is sent
 * at once too, and only the third is corked.
 */
static inline void weft_coalesce_note_lone(struct weft_coalescer *coalescer, uint32_t epoch)
{
	coalescer->epoch = epoch;
	if (weft_likely(coalescer->lones == WEFT_LONES_TIMED))
		return;
	coalescer->lones++;
	coalescer->at = weft_os_now();
}

/* The slow path of weft_coalesce_frame: corks the open packet, or flushes it. */
void weft_coalesce_decide(struct weft_peer *peer, bool more);

/* Flushes a packet that is long enough. The cork stays. */
void weft_coalesce_flush_ripe(struct weft_peer *peer);

/* Call it after writing a frame for the application, with size bytes of data. more is FI_MORE. */
static inline void weft_coalesce_frame(struct weft_peer *peer, size_t size, bool more)
{
	struct weft_hot *hot = peer->hot;
	size_t next = weft_envelope_size(WEFT_FRAME_TAGGED) + size;

	if (hot->coalescer.cork == WEFT_CORK_BURST)
		hot->coalescer.frames++;
	else
		weft_coalesce_decide(peer, more);
	/*
	 * Flush if another frame of this size would make the packet long enough. With FI_MORE the
	 * application has asked us to wait, so only a full packet leaves.
	 */
	if (weft_stream_is_ripe(&hot->stream, next) &&
	    (!more || weft_stream_would_overflow(&hot->stream, next)))
		weft_coalesce_flush_ripe(peer);
}

/*
 * Flushes every corked peer. by_timer is set if no progress call of the application's came in time.
 */
void weft_coalesce_uncork(struct weft_worker *worker, bool by_timer);

/* The application has called for progress. */
static inline void weft_coalesce_end_bursts(struct weft_worker *worker)
{
	worker->epoch++;
	if (!weft_list_empty(&worker->corked))
		weft_coalesce_uncork(worker, false);
}

#endif
