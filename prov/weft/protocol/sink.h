/*
 * The taking half of a long transfer. It reads the source's memory in chunks, for as long as the
 * link lasts on which that was exposed. It pulls any rest in DATA frames, and then says DONE.
 */
#ifndef WEFT_SINK_H
#define WEFT_SINK_H

#include "peer/op.h"

/* A source, as its announcement describes it. */
struct weft_offer {
	uint64_t id;
	uint64_t size;
	uint32_t session, link; /* the peer's counts of both, when it came */
	uint32_t count;
	bool canceled; /* its sender canceled it while it was being fetched */
	struct weft_range ranges[WEFT_IOV_LIMIT]; /* only count of them need exist */
};

/* size is what the source holds. False if the frame contradicts that. */
bool weft_offer_read(struct weft_offer *offer, const struct weft_peer *peer,
		     const struct weft_frame *frame, uint64_t size);

static inline size_t weft_offer_size(const struct weft_offer *offer)
{
	return offsetof(struct weft_offer, ranges) + offer->count * sizeof(offer->ranges[0]);
}

/* Whether its source has gone. */
static inline bool weft_offer_is_stale(const struct weft_offer *offer, const struct weft_peer *peer)
{
	return offer->session != peer->fate.sessions || offer->canceled;
}

/* Fills op's memory from the start of the offer. op may have ended when this returns. */
void weft_sink_start(struct weft_op *op, const struct weft_offer *offer);

/* One of its reads has completed. */
void weft_sink_take_read(const struct weft_read *read);
int weft_sink_take_data(struct weft_peer *peer, const struct weft_frame *frame);

#endif
