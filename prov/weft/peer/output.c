#include "peer/output.h"

__attribute__((noinline)) void weft_output_note_refusal(struct weft_peer *peer,
							enum weft_post posted)
{
	if (posted == WEFT_POST_NO_BUFFER)
		weft_peer_rare_counters(peer)->buffer_waits++;
	weft_peer_block(peer,
			WEFT_AWAITS_LINK | (posted == WEFT_POST_RETRY ? WEFT_AWAITS_TIMER : 0));
}

/*
 * Writes a packet's header and posts it. Returns false, with the peer blocked, if it cannot.
 * in_place is NULL, or holds the end of the packet.
 */
static weft_inline bool weft_output_post(struct weft_peer *peer, struct weft_packet *packet,
					 unsigned flags, const struct weft_payload *in_place)
{
	struct weft_endpoint *endpoint = peer->endpoint;
	struct weft_hot *hot = peer->hot;
	struct weft_packet_header header = weft_output_header(
		hot, packet, flags | (hot->terms.refusals ? WEFT_PACKET_REFUSING : 0));
	enum weft_post posted;

	weft_assert(hot->link->established);
	/* A closed link may not have handed the packet back yet. */
	if (weft_unlikely(packet->work.link) && !weft_peer_carrier(peer)->copies_packets) {
		weft_peer_block(peer, WEFT_AWAITS_TIMER);
		return false;
	}
	header.credit = (uint8_t)endpoint->credit;
	header.cq_full = endpoint->cq_full;
	weft_packet_encode(&header, packet->bytes);
	posted = in_place ? weft_peer_carrier(peer)->ops->send_in_place(hot->link, packet, in_place)
			  : weft_peer_carrier(peer)->ops->send(hot->link, packet);
	if (weft_unlikely(posted)) {
		weft_output_note_refusal(peer, posted);
		return false;
	}
	weft_output_note_sent(peer, hot, packet, &header);
	if (weft_unlikely(endpoint->credit | endpoint->cq_full) && weft_list_empty(&hot->throttled))
		weft_list_append(&endpoint->throttled, &hot->throttled);
	return true;
}

/*
 * Room was made for a frame that was not written after all. The peer would take the packet for a
 * bare acknowledgement, and miss its number on every link. A fence may already wait for that
 * number, so the packet gets a frame that does nothing.
 */
static __attribute__((cold, noinline)) void weft_output_fill_empty(struct weft_stream *stream)
{
	const struct weft_frame ping = { .type = WEFT_FRAME_PING };

	weft_frame_encode(&ping, weft_stream_append(stream, weft_frame_size(&ping), false));
}

void weft_output_flush(struct weft_peer *peer)
{
	struct weft_stream *stream = &peer->hot->stream;
	struct weft_packet *packet;

	if (stream->open) {
		if (weft_unlikely(stream->open->size == WEFT_PACKET_HEADER))
			weft_output_fill_empty(stream);
		weft_stream_seal(stream);
		weft_peer_check_soon(peer);
	}
	/* The link may have broken while frames were corked. */
	if (weft_unlikely(peer->conn.state != WEFT_CONN_UP))
		return;
	while ((packet = stream->unsent) &&
	       weft_output_post(peer, packet, packet->wants_ack ? WEFT_PACKET_ACK_NOW : 0, NULL)) {
		if (weft_likely(weft_stream_note_packet_sent(stream)))
			peer->counters.packets_sent++;
		else
			weft_peer_rare_counters(peer)->replays++;
	}
}

void weft_output_flush_in_place(struct weft_peer *peer, const struct weft_payload *payload)
{
	struct weft_stream *stream = &peer->hot->stream;
	struct weft_packet *packet = stream->open;

	weft_stream_seal(stream);
	weft_peer_check_soon(peer);
	if (stream->unsent == packet &&
	    weft_output_post(peer, packet, packet->wants_ack ? WEFT_PACKET_ACK_NOW : 0, payload)) {
		weft_stream_note_packet_sent(stream);
		peer->counters.packets_sent++;
		return;
	}
	weft_iov_gather(packet->bytes + packet->size - payload->size, payload->iov, 0,
			payload->size);
	weft_output_flush(peer);
}

void weft_output_recover(struct weft_peer *peer)
{
	for (struct weft_packet *packet = peer->hot->stream.oldest; packet; packet = packet->next) {
		if (packet->place)
			weft_peer_carrier(peer)->ops->recover(peer->hot->link, packet);
	}
}

static __attribute__((cold)) enum weft_blocker weft_output_lacks_packet(struct weft_peer *peer,
									size_t frame_size)
{
	const struct weft_transport *transport = peer->transport;
	size_t class = weft_packet_class(&transport->packets, WEFT_PACKET_HEADER + frame_size);

	return weft_peer_lacks_memory(
		peer, transport->ops->explain_shortage(transport,
						       transport->packets.classes[class].error));
}

__attribute__((noinline)) enum weft_blocker weft_output_find_room(struct weft_peer *peer,
								  size_t size)
{
	const struct weft_coalescer *coalescer = &peer->hot->coalescer;
	struct weft_stream *stream = &peer->hot->stream;
	/* A burst that has filled half a packet is likely to fill the next. */
	bool more_follow = coalescer->cork && stream->cork_size == stream->packet_size &&
			   coalescer->frames * size >= stream->packet_size / 2;
	enum weft_room room;

	while ((room = weft_stream_make_room(stream, &peer->transport->packets, size,
					     more_follow)) == WEFT_ROOM_AFTER_SEAL)
		weft_output_flush(peer);
	if (room == WEFT_ROOM_NO_MEMORY)
		return weft_output_lacks_packet(peer, size);
	return room == WEFT_ROOM_MADE ? WEFT_NOT_BLOCKED : WEFT_AWAITS_ACK;
}

/* A closing endpoint does not wait for requests and cancellations: its goodbye voids them. */
static bool weft_frame_must_be_delivered(const struct weft_frame *frame)
{
	switch (frame->type) {
	case WEFT_FRAME_PING:
	case WEFT_FRAME_SETTINGS:
	case WEFT_FRAME_OFFER:
	case WEFT_FRAME_PULL:
	case WEFT_FRAME_SEGMENT:
	case WEFT_FRAME_CHECK:
	case WEFT_FRAME_SUM:
	case WEFT_FRAME_REKEY:
	case WEFT_FRAME_DROP:
	case WEFT_FRAME_LEASE:
	case WEFT_FRAME_RECALL:
	case WEFT_FRAME_RETURN:
	case WEFT_FRAME_CANCEL:
	case WEFT_FRAME_READ:
		return false;
	case WEFT_FRAME_WRITE:
		return !(frame->envelope.flags & WEFT_FRAME_BULK);
	case WEFT_FRAME_DONE:
		return frame->code != FI_WEFT_CANCELED;
	default:
		return true;
	}
}

enum weft_blocker weft_output_frame(struct weft_peer *peer, const struct weft_frame *frame,
				    uint8_t **payload)
{
	struct weft_stream *stream = &peer->hot->stream;
	size_t size = weft_frame_size(frame);
	enum weft_blocker blocker = weft_output_make_room(peer, size);
	uint8_t *place;

	if (blocker)
		return blocker;
	place = weft_frame_encode(
		frame, weft_stream_append(stream, size, weft_frame_must_be_delivered(frame)));
	if (payload)
		*payload = place;
	peer->counters.frames_sent++;
	return WEFT_NOT_BLOCKED;
}

enum weft_blocker weft_output_last_frame(struct weft_op *op, const struct weft_frame *frame)
{
	enum weft_blocker blocker = weft_output_frame(op->peer, frame, NULL);

	if (!blocker)
		weft_op_end(op, 0);
	return blocker;
}

bool weft_output_signal(struct weft_peer *peer, unsigned flags)
{
	struct weft_packet_pools *pools = &peer->transport->packets;
	struct weft_packet *packet =
		weft_stream_new_packet(&peer->hot->stream, pools, WEFT_PACKET_HEADER);
	bool sent;

	if (!packet) {
		weft_peer_block(peer, weft_output_lacks_packet(peer, 0));
		return false;
	}
	sent = weft_output_post(peer, packet, flags, NULL);
	weft_packet_put(pools, packet);
	peer->counters.acks_sent += sent;
	return sent;
}
