/* Writes frames into a peer's stream, and sends the stream's packets on the peer's link. */
#ifndef WEFT_OUTPUT_H
#define WEFT_OUTPUT_H

#include "peer/op.h"
#include "util/iov.h"

/* The slow path of weft_output_make_room. */
enum weft_blocker weft_output_find_room(struct weft_peer *peer, size_t size);

/* Makes room in the open packet for a frame of size bytes, or says what that waits for. */
static weft_inline enum weft_blocker weft_output_make_room(struct weft_peer *peer, size_t size)
{
	struct weft_packet_pools *pools = &peer->transport->packets;
	struct weft_hot *hot = peer->hot;

	if (weft_stream_has_room(&hot->stream, size))
		return WEFT_NOT_BLOCKED;
	/* Latency depends on the case of a lone frame and a free buffer, so it is inline. */
	if (!hot->stream.open && !hot->coalescer.cork &&
	    pools->classes[weft_packet_class(pools, WEFT_PACKET_HEADER + size)].free &&
	    weft_stream_open(&hot->stream, pools, size) == WEFT_ROOM_MADE)
		return WEFT_NOT_BLOCKED;
	return weft_output_find_room(peer, size);
}

/*
 * Writes a whole message as one frame, and returns as a step does. With in_place the payload is
 * left out, and weft_output_flush_in_place must follow.
 */
static weft_inline enum weft_blocker weft_output_message(struct weft_peer *peer,
							 const struct weft_envelope *envelope,
							 const struct iovec *iov, size_t size,
							 bool in_place)
{
	struct weft_stream *stream = &peer->hot->stream;
	size_t frame_size = weft_envelope_size(envelope->flags) + size;
	enum weft_blocker blocker = weft_output_make_room(peer, frame_size);
	uint8_t *place;

	if (weft_unlikely(blocker))
		return blocker;
	place = weft_envelope_encode(envelope, WEFT_FRAME_MESSAGE, size,
				     weft_stream_append(stream, frame_size, true));
	if (!in_place)
		weft_iov_gather(place, iov, 0, size);
	peer->counters.frames_sent++;
	peer->counters.eager_sent++;
	peer->counters.eager_sent_bytes += size;
	return WEFT_NOT_BLOCKED;
}

/*
 * Writes any frame but MESSAGE, except for its payload: the caller writes that at *payload before
 * anything else is done to the peer. payload may be NULL if there is none. Returns as a step does.
 */
enum weft_blocker weft_output_frame(struct weft_peer *peer, const struct weft_frame *frame,
				    uint8_t **payload);

/* The step of an op whose whole job is one frame without payload: writes it, and ends the op. */
enum weft_blocker weft_output_last_frame(struct weft_op *op, const struct weft_frame *frame);

/* Seals the open packet, and sends what the link will take. The rest is sent when it takes more. */
void weft_output_flush(struct weft_peer *peer);

/*
 * Flushes an open packet whose last frame lacks its payload. If the link takes the packet now, the
 * payload goes straight there, which saves a copy.
 */
void weft_output_flush_in_place(struct weft_peer *peer, const struct weft_payload *payload);

/* Gets back the payloads that were sent in place, for their replay. The link is about to close. */
void weft_output_recover(struct weft_peer *peer);

/*
 * Sends a packet without frames, with these WEFT_PACKET_* flags, on the established link. If it
 * cannot, it returns false, and the peer's queues run again later.
 */
bool weft_output_signal(struct weft_peer *peer, unsigned flags);

#endif
