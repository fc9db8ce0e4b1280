/*
 * The numbered packets between two peers. Frames are written into the open packet; a sealed packet
 * is kept until it is acknowledged, and is sent again on each new link.
 */
#ifndef WEFT_STREAM_H
#define WEFT_STREAM_H

#include "peer/peer.h"
#include "wire/frame.h"

/* What a session's end leaves unacknowledged, of sends that were reported as done. */
struct weft_abandoned {
	size_t completed;
	size_t injects[2]; /* of those, the untagged and tagged that left no trace */
};

bool weft_stream_make_room(struct weft_peer *peer, size_t size);

/*
 * Takes size bytes in the open packet, for a frame that the caller writes before it returns. The
 * link must be up. NULL means that the peer will be pumped when it is worth trying again.
 */
static inline uint8_t *weft_stream_take(struct weft_peer *peer, size_t size)
{
	struct weft_packet *packet = peer->stream.open;
	uint8_t *place;

	if (!packet || packet->size + size > packet->capacity) {
		if (!weft_stream_make_room(peer, size))
			return NULL;
		packet = peer->stream.open;
	}
	place = packet->bytes + packet->size;
	packet->size += (uint32_t)size;
	peer->counters.frames_sent++;
	return place;
}

/* As weft_stream_take, but writes all of the frame except its payload, whose place it returns. */
uint8_t *weft_stream_write(struct weft_peer *peer, const struct weft_frame *frame);

/* Seals the open packet, and sends what the link will take. */
void weft_stream_flush(struct weft_peer *peer);

/* Sends a packet without frames. */
bool weft_stream_signal(struct weft_peer *peer, unsigned flags);

/* Takes in what a packet's header says about our side of the stream. False if it cannot be true. */
bool weft_stream_hear(struct weft_peer *peer, const struct weft_packet_header *header);

/* Notes that the expected packet has taken effect. */
static inline void weft_stream_advance(struct weft_peer *peer)
{
	peer->stream.expected++;
	peer->stream.resume_at = 0;
	weft_conn_served(&peer->conn);
	weft_peer_check_soon(peer);
}

/* Adopts the limits in the peer's hello. */
void weft_stream_agree(struct weft_peer *peer, const struct weft_hello *hello);

/* Prepares for a new link. */
void weft_stream_rewind(struct weft_peer *peer);

/* Whether a packet that is worth lingering for is unacknowledged. */
bool weft_stream_must_deliver(const struct weft_peer *peer);

/* The bytes that are written and not yet acknowledged. */
size_t weft_stream_in_flight(const struct weft_peer *peer);

/* Frees every packet. */
struct weft_abandoned weft_stream_abandon(struct weft_peer *peer);

#endif
