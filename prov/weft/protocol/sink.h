/*
 * The receiving side of a long transfer. It reads the source's memory in chunks, and then sends
 * DONE. Keys are valid for one link, so after a break it asks for new ones in a REKEY frame. Where
 * it cannot read, it asks for the rest in DATA frames or segments.
 */
#ifndef WEFT_SINK_H
#define WEFT_SINK_H

#include "peer/op.h"

/* The source of a long transfer, as its OFFER, WRITE or GRANT frame describes it. */
struct weft_offer {
	uint64_t id;                        /* the source's wire id */
	uint64_t size;                      /* bytes that the source holds */
	uint32_t session_epoch, link_epoch; /* the peer's, when the frame came */
	uint32_t count;                     /* exposed ranges; 0 if they were for an earlier link */
	bool exposed;  /* the source exposed its memory; if not, the data must be pulled */
	bool canceled; /* its sender canceled it while it was being fetched */
	struct weft_range ranges[WEFT_IOV_LIMIT]; /* a stored offer has only count elements */
};

/*
 * Fills in an offer of size bytes from a frame. False if the frame's ranges do not add up to size.
 */
bool weft_offer_parse(struct weft_offer *offer, const struct weft_peer *peer,
		      const struct weft_frame *frame, uint64_t size);

static inline size_t weft_offer_size(const struct weft_offer *offer)
{
	return offsetof(struct weft_offer, ranges) + offer->count * sizeof(offer->ranges[0]);
}

/* Whether the offer can no longer be fetched: its session has ended, or its sender canceled it. */
static inline bool weft_offer_is_stale(const struct weft_offer *offer, const struct weft_peer *peer)
{
	return offer->session_epoch != peer->fate.session_epoch || offer->canceled;
}

/* Starts fetching the offer's first op->size bytes. The op may have completed when this returns. */
void weft_sink_start(struct weft_op *op, const struct weft_offer *offer);

/* Handles the completion of one of a sink's RMA reads. */
void weft_sink_take_read(const struct weft_read *read);
/* Handles a GRANT that answers a REKEY. */
int weft_sink_take_keys(struct weft_op *op, const struct weft_frame *frame);
int weft_sink_take_sum(struct weft_peer *peer, const struct weft_frame *frame);
int weft_sink_take_data(struct weft_peer *peer, const struct weft_frame *frame);

#endif
