#include "peer/stream.h"

#include "peer/op.h"

static void weft_stream_stamp(struct weft_peer *peer, struct weft_packet *packet, unsigned flags)
{
	const struct weft_packet_header header = { .link = peer->link->remote_id,
						   .sequence = packet->sequence,
						   .ack = peer->stream.expected,
						   .flags = (uint8_t)flags,
						   .credit = (uint8_t)peer->endpoint->credit,
						   .cq_full = peer->endpoint->cq_full };

	weft_packet_encode(&header, packet->bytes);
}

static inline bool weft_stream_post(struct weft_peer *peer, struct weft_packet *packet,
				    unsigned flags)
{
	struct weft_stream *stream = &peer->stream;
	struct weft_endpoint *endpoint = peer->endpoint;
	enum weft_post posted;

	/* A closed link may not have handed the packet back yet. */
	if (weft_unlikely(packet->work.link))
		return weft_peer_defer(peer, 0);
	weft_stream_stamp(peer, packet, flags);
	posted = peer->transport->ops->send(peer->link, packet);
	if (weft_unlikely(posted)) {
		peer->blocked = true;
		return posted == WEFT_POST_RETRY && weft_peer_defer(peer, 0);
	}
	stream->told = stream->expected;
	stream->ack_now = false;
	stream->credit_told = (uint8_t)endpoint->credit;
	if (weft_unlikely(endpoint->credit | endpoint->cq_full) &&
	    weft_list_empty(&peer->throttled))
		weft_list_append(&endpoint->throttled, &peer->throttled);
	return true;
}

/* Asks for an acknowledgement at each quarter of the window, so that it never runs dry. */
static inline void weft_stream_seal(struct weft_peer *peer)
{
	struct weft_stream *stream = &peer->stream;
	struct weft_packet *packet = stream->open;

	stream->open = NULL;
	packet->sequence = stream->next_sequence++;
	stream->bytes += packet->capacity;
	stream->unasked_bytes += packet->capacity;
	if (packet->wants_ack || ++stream->unasked >= stream->window / 4 ||
	    stream->unasked_bytes >= peer->transport->limits.window_bytes / 4) {
		packet->wants_ack = true;
		stream->unasked = 0;
		stream->unasked_bytes = 0;
	}
	if (stream->oldest)
		stream->newest->next = packet;
	else
		stream->oldest = packet;
	stream->newest = packet;
	if (!stream->unsent)
		stream->unsent = packet;
	weft_peer_check_soon(peer);
}

void weft_stream_flush(struct weft_peer *peer)
{
	struct weft_stream *stream = &peer->stream;
	struct weft_packet *packet;

	if (stream->open)
		weft_stream_seal(peer);
	if (weft_unlikely(peer->conn.state != WEFT_CONN_UP))
		return;
	while ((packet = stream->unsent) &&
	       weft_stream_post(peer, packet, packet->wants_ack ? WEFT_PACKET_ACK_NOW : 0)) {
		stream->unsent = packet->next;
		if (weft_likely(packet->sequence == stream->sent)) {
			stream->sent++;
			peer->counters.packets_sent++;
		} else {
			weft_peer_rare_counters(peer)->replays++;
		}
	}
}

static weft_inline struct weft_packet *weft_stream_get_packet(struct weft_peer *peer, size_t size)
{
	struct weft_packet *packet = weft_packet_get(&peer->transport->packets, size);

	if (weft_likely(packet)) {
		packet->capacity = weft_min(packet->capacity, peer->stream.packet_size);
		packet->size = WEFT_PACKET_HEADER;
	}
	return packet;
}

static int weft_stream_shortage(struct weft_peer *peer, size_t size)
{
	const struct weft_packet_pools *pools = &peer->transport->packets;

	return peer->transport->ops->explain_shortage(
		peer->transport, pools->classes[weft_packet_class(pools, size)].error);
}

/* Moves the open packet's frames to a longer buffer. */
static bool weft_stream_promote(struct weft_peer *peer, size_t size)
{
	struct weft_packet *old = peer->stream.open;
	struct weft_packet *packet =
		weft_stream_get_packet(peer, weft_min(2 * size, peer->stream.packet_size));

	if (!packet)
		return false;
	memcpy(packet->bytes, old->bytes, old->size);
	packet->size = old->size;
	packet->wants_ack = old->wants_ack;
	packet->must_deliver = old->must_deliver;
	packet->completed = old->completed;
	memcpy(packet->injects, old->injects, sizeof(old->injects));
	weft_packet_put(&peer->transport->packets, old);
	peer->stream.open = packet;
	return true;
}

static inline bool weft_stream_is_full(const struct weft_peer *peer)
{
	const struct weft_stream *stream = &peer->stream;

	return stream->next_sequence - stream->acked >= stream->window ||
	       stream->bytes >= peer->transport->limits.window_bytes;
}

static __attribute__((noinline)) bool weft_stream_find_room(struct weft_peer *peer, size_t size)
{
	struct weft_stream *stream = &peer->stream;
	size_t needed = WEFT_PACKET_HEADER + size;
	/* A burst that has filled one packet is likely to fill the next. */
	bool streaming =
		peer->coalescer.cork && peer->coalescer.frames * size >= stream->packet_size / 2;

	if (stream->open) {
		if (stream->open->size + size <= stream->packet_size &&
		    weft_stream_promote(peer, stream->open->size + size))
			return true;
		weft_stream_flush(peer);
	}
	if (weft_stream_is_full(peer)) {
		peer->blocked = true;
		return false;
	}
	if (streaming)
		stream->open = weft_stream_get_packet(peer, stream->packet_size);
	if (!stream->open)
		stream->open = weft_stream_get_packet(peer, needed);
	return stream->open || weft_peer_defer(peer, weft_stream_shortage(peer, needed));
}

bool weft_stream_make_room(struct weft_peer *peer, size_t size)
{
	struct weft_packet_pools *pools = &peer->transport->packets;
	size_t needed = WEFT_PACKET_HEADER + size;

	if (peer->stream.open || peer->coalescer.cork || weft_stream_is_full(peer) ||
	    !pools->classes[weft_packet_class(pools, needed)].free)
		return weft_stream_find_room(peer, size);
	/* A lone frame, which latency depends on. */
	peer->stream.open = weft_stream_get_packet(peer, needed);
	return true;
}

/* A goodbye withdraws our requests, and ends what we have canceled, just as well. */
static bool weft_frame_must_be_delivered(const struct weft_frame *frame)
{
	switch (frame->type) {
	case WEFT_FRAME_PING:
	case WEFT_FRAME_SETTINGS:
	case WEFT_FRAME_OFFER:
	case WEFT_FRAME_PULL:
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

uint8_t *weft_stream_write(struct weft_peer *peer, const struct weft_frame *frame)
{
	uint8_t *place = weft_stream_take(peer, weft_frame_size(frame));

	if (!place)
		return NULL;
	peer->stream.open->must_deliver |= weft_frame_must_be_delivered(frame);
	return weft_frame_encode(frame, place);
}

bool weft_stream_signal(struct weft_peer *peer, unsigned flags)
{
	struct weft_packet *packet = weft_stream_get_packet(peer, WEFT_PACKET_HEADER);
	bool sent;

	if (!packet)
		return weft_peer_defer(peer, weft_stream_shortage(peer, WEFT_PACKET_HEADER));
	sent = weft_stream_post(peer, packet, flags);
	weft_packet_put(&peer->transport->packets, packet);
	peer->counters.acks_sent += sent;
	return sent;
}

static inline void weft_stream_drop_oldest(struct weft_peer *peer)
{
	struct weft_stream *stream = &peer->stream;
	struct weft_packet *packet = stream->oldest;

	stream->oldest = packet->next;
	if (stream->unsent == packet)
		stream->unsent = packet->next;
	stream->bytes -= packet->capacity;
	stream->acked++;
	weft_packet_put(&peer->transport->packets, packet);
}

static inline void weft_stream_acknowledge(struct weft_peer *peer, uint32_t ack)
{
	struct weft_stream *stream = &peer->stream;

	while (stream->acked != ack)
		weft_stream_drop_oldest(peer);
	if (!stream->oldest) {
		stream->unasked = 0;
		stream->unasked_bytes = 0;
	}
	/* The state machine must learn that nothing is pending, or the silence would run on. */
	weft_peer_check_soon(peer);
	while (!weft_list_empty(&peer->awaiting)) {
		struct weft_op *op = weft_owner(peer->awaiting.next, struct weft_op, node);

		if (weft_sequence_distance(op->sequence, ack) <= 0)
			break;
		weft_op_end(op, 0);
	}
	weft_peer_unblock(peer);
}

bool weft_stream_hear(struct weft_peer *peer, const struct weft_packet_header *header)
{
	struct weft_stream *stream = &peer->stream;
	uint32_t gained = header->ack - stream->acked;

	if (weft_unlikely(gained > stream->sent - stream->acked ||
			  header->credit > WEFT_CREDIT_NONE))
		return false;
	peer->conn.probes = 0;
	if (gained) {
		weft_conn_heard(&peer->conn, peer->worker->now);
		weft_stream_acknowledge(peer, header->ack);
	} else if (!stream->oldest && !peer->reading) {
		/* What is pending waits for the peer's application, not for the network. */
		weft_conn_alive(&peer->conn, peer->worker->now);
	}
	if (weft_unlikely(stream->credit != header->credit || stream->cq_full != header->cq_full)) {
		stream->credit = header->credit;
		stream->cq_full = header->cq_full;
		weft_peer_ready(peer);
	}
	return true;
}

void weft_stream_agree(struct weft_peer *peer, const struct weft_hello *hello)
{
	struct weft_stream *stream = &peer->stream;

	if (!hello->expected && !stream->packet_size)
		stream->credit = WEFT_CREDIT_UNHEARD;
	else if (hello->expected && (hello->features || stream->credit == WEFT_CREDIT_UNHEARD))
		stream->credit = (uint8_t)hello->credit;
	/* Packets may be waiting that were made to the session's first limits. */
	if (stream->packet_size)
		return;
	stream->packet_size =
		weft_min(hello->packet_size, (uint32_t)peer->transport->limits.packet_size);
	stream->window = hello->window;
	stream->features = hello->features & WEFT_FEATURES;
	stream->settings_due = stream->features & WEFT_FEATURE_SETTINGS;
	peer->eager_limit = weft_min(peer->transport->limits.eager_limit,
				     stream->packet_size - WEFT_PACKET_OVERHEAD);
}

void weft_stream_rewind(struct weft_peer *peer)
{
	struct weft_stream *stream = &peer->stream;

	stream->unsent = stream->oldest;
	stream->said_goodbye = false;
	stream->hanging_up = false;
	stream->probe_due = false;
	/* The last acknowledgement, or change of credit, may have died with the old link. */
	stream->ack_now = stream->expected || stream->credit_told || peer->endpoint->credit;
}

bool weft_stream_must_deliver(const struct weft_peer *peer)
{
	const struct weft_packet *packet = peer->stream.oldest;

	while (packet && !packet->must_deliver)
		packet = packet->next;
	return packet || (peer->stream.open && peer->stream.open->must_deliver);
}

size_t weft_stream_in_flight(const struct weft_peer *peer)
{
	size_t bytes = peer->stream.open ? peer->stream.open->size : 0;

	for (const struct weft_packet *packet = peer->stream.oldest; packet; packet = packet->next)
		bytes += packet->size;
	return bytes;
}

struct weft_abandoned weft_stream_abandon(struct weft_peer *peer)
{
	struct weft_stream *stream = &peer->stream;
	struct weft_abandoned abandoned = { 0 };

	if (stream->open)
		weft_stream_seal(peer);
	while (stream->oldest) {
		abandoned.completed += stream->oldest->completed;
		abandoned.injects[0] += stream->oldest->injects[0];
		abandoned.injects[1] += stream->oldest->injects[1];
		weft_stream_drop_oldest(peer);
	}
	return abandoned;
}
