/* Writes frames into a peer's stream, and sends the stream's packets on the peer's link. */
#ifndef WEFT_OUTPUT_H
#define WEFT_OUTPUT_H

#include "peer/op.h"
#include "peer/trace.h"
#include "util/iov.h"

/* Blocks the peer, because its link has not taken a packet. */
void weft_output_note_refusal(struct weft_peer *peer, enum weft_post posted);

/* The header of a packet that leaves now, if we refuse nothing and our credit is open. */
static weft_inline struct weft_packet_header
weft_output_header(const struct weft_hot *hot, const struct weft_packet *packet, unsigned flags)
{
	return (struct weft_packet_header){ .link = hot->link->remote_id,
					    .sequence = packet->sequence,
					    .ack = hot->stream.expected,
					    .flags = (uint8_t)flags };
}

/* The link has taken a packet with this header. */
static weft_inline void weft_output_note_sent(const struct weft_peer *peer, struct weft_hot *hot,
					      const struct weft_packet *packet,
					      const struct weft_packet_header *header)
{
	weft_trace_fast(peer->endpoint, peer, "sends packet %u of %u bytes, ack %u, flags %#x",
			header->sequence, packet->size, header->ack, header->flags);
	hot->link->bytes_sent += packet->size;
	weft_stream_note_header_sent(&hot->stream, header->credit);
}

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

static inline void weft_output_count_message(struct weft_peer *peer, size_t size)
{
	peer->counters.frames_sent++;
	peer->counters.eager_sent++;
	peer->counters.eager_sent_bytes += size;
}

/*
 * Writes a whole message as one frame, and returns as a step does. With in_place the payload is
 * left out, and weft_output_flush_in_place must follow.
 */
static weft_inline enum weft_blocker weft_output_message(struct weft_peer *peer,
							 const struct weft_envelope *envelope,
							 const struct iovec *iov, size_t count,
							 size_t size, bool in_place)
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
		weft_iov_gather_all(place, iov, count, size);
	weft_output_count_message(peer, size);
	return WEFT_NOT_BLOCKED;
}

/* Whether weft_output_alone may be called for a message of this size. */
static weft_inline bool weft_output_may_go_alone(const struct weft_peer *peer, size_t size)
{
	const struct weft_endpoint *endpoint = peer->endpoint;

	return weft_likely(size <= WEFT_PACKET_SHORT - WEFT_PACKET_HEADER - WEFT_ENVELOPE_MAX) &&
	       weft_likely(peer->transport->packets.classes[0].free) &&
	       weft_likely(!(endpoint->credit | endpoint->cq_full | peer->hot->terms.refusals)) &&
	       weft_stream_is_clear(&peer->hot->stream);
}

/*
 * Sends a short message in a packet of its own, and notes it as complete. It does the work of
 * weft_output_message, weft_stream_note_completed and weft_output_flush, in fewer instructions.
 */
static weft_inline void weft_output_alone(struct weft_peer *peer,
					  const struct weft_tx_request *request)
{
	const struct weft_envelope *envelope = &request->envelope;
	size_t size = request->size;
	struct weft_packet *packet = weft_pool_take(&peer->transport->packets.classes[0]);
	struct weft_hot *hot = peer->hot;
	struct weft_packet_header header;
	enum weft_post posted;

	*packet = (struct weft_packet){
		.size = (uint32_t)(WEFT_PACKET_HEADER + weft_envelope_size(envelope->flags) + size),
		.capacity = WEFT_PACKET_SHORT,
		.must_deliver = true,
		.completed = 1,
	};
	packet->injects[envelope->flags & WEFT_FRAME_TAGGED] = !!(request->flags & WEFT_NO_CONTEXT);
	weft_stream_queue(&hot->stream, packet);
	weft_output_count_message(peer, size);
	header = weft_output_header(hot, packet, packet->wants_ack ? WEFT_PACKET_ACK_NOW : 0);
	weft_packet_encode(&header, packet->bytes);
	weft_iov_gather_all(weft_envelope_encode(envelope, WEFT_FRAME_MESSAGE, size,
						 packet->bytes + WEFT_PACKET_HEADER),
			    request->iov, request->count, size);
	posted = hot->link->transport->ops->send(hot->link, packet);
	weft_stream_note_newest(&hot->stream, !posted);
	if (weft_likely(!posted)) {
		weft_output_note_sent(peer, hot, packet, &header);
		peer->counters.packets_sent++;
	} else {
		weft_output_note_refusal(peer, posted);
	}
	weft_peer_check_soon(peer);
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
