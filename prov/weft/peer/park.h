/*
 * Closes an established link on purpose, and keeps the session: to make room in the budget, or to
 * move the stream to another path. Each side finishes its reads and then sends a packet with
 * WEFT_PACKET_PARK, which acknowledges all that it has. The side that asked closes the link when it
 * has the answer. Nothing is logged (but by version 1.0, which sees a break), and the link is
 * dialed again only when it is needed.
 */
#ifndef WEFT_PARK_H
#define WEFT_PARK_H

#include "peer/peer.h"

/* The bits of hot->parking, which is 0 unless the link is being parked. */
enum weft_parking {
	WEFT_PARKING = 1 << 0,
	WEFT_PARKING_SENT = 1 << 1,
	WEFT_PARKING_HEARD = 1 << 2,
	WEFT_PARKING_CLOSES = 1 << 3,     /* we sent before we heard, so we close the link */
	WEFT_PARKING_WE_MOVE = 1 << 4,    /* and then dial on another path */
	WEFT_PARKING_PEER_MOVES = 1 << 5, /* the peer will do so */
	WEFT_PARKING_WARNED = 1 << 6, /* we have said that we will park once our reads are over */
};

void weft_park_begin(struct weft_peer *peer, bool to_move);
/* A packet with WEFT_PACKET_PARK among these flags has come. */
void weft_park_take(struct weft_peer *peer, unsigned flags);

/* The rest are for a peer whose link is being parked. */

/* Takes the next step of the handshake, after the peer's queues have run. May close the link. */
void weft_park_step(struct weft_peer *peer);
/*
 * At hot->park_by: closes the link, unless bytes still move. Call weft_connect_review afterwards.
 */
void weft_park_expire(struct weft_peer *peer);
/*
 * The link has failed. Returns true if that was the end of the handshake, and has been dealt with.
 */
bool weft_park_take_end(struct weft_peer *peer, int cause);
/* The link is being closed, for whatever reason. */
void weft_park_forget(struct weft_peer *peer);

/*
 * Whether a link that is being parked takes no more reads. Each gets at least one, so that
 * transfers advance however often they are parked.
 */
static inline bool weft_park_stops_reads(const struct weft_hot *hot)
{
	return hot->parking & WEFT_PARKING_SENT || (hot->bulk && hot->bulk->has_read);
}

#endif
