/*
 * A parked peer with no work gives its hot part back, and keeps only what its session needs to go
 * on. It is then *dormant*, until weft_peer_warm wakes it.
 */
#ifndef WEFT_DORMANT_H
#define WEFT_DORMANT_H

#include "peer/peer.h"

struct weft_dormant {
	struct weft_stream_summary stream;
	uint32_t packed_size;
	struct weft_terms terms;
	struct weft_paths *paths;
	uint8_t packed[]; /* the rare counters; see weft_stats_pack */
};

/* Whether nothing in the hot part is in use but the session's own state. */
bool weft_dormant_is_possible(const struct weft_peer *peer);
/* Sets peer->dormant from the hot part, which the caller then frees. False without memory. */
bool weft_dormant_save(struct weft_peer *peer);
/* Moves peer->dormant into a new hot part. */
void weft_dormant_restore(struct weft_peer *peer);
/* The session of a dormant peer has ended. Only the counters stay. */
void weft_dormant_discard(struct weft_peer *peer);

/* The terms of the session, whether or not the peer is dormant. */
static inline const struct weft_terms *weft_peer_terms(const struct weft_peer *peer)
{
	return peer->dormant ? &peer->dormant->terms : &peer->hot->terms;
}

#endif
