#include "flow/stream.h"

#include <string.h>

void weft_stream_start(struct weft_stream *stream, uint32_t packet_size, uint16_t window,
		       uint32_t window_bytes)
{
	weft_assert(!weft_stream_has_started(stream));
	stream->packet_size = packet_size;
	stream->window = window;
	stream->window_bytes = window_bytes;
}

void weft_stream_rewind(struct weft_stream *stream, enum weft_credit credit)
{
	stream->unsent = stream->oldest;
	/* The last acknowledgement, or change of credit, may have been lost with the old link. */
	stream->ack_now = stream->expected || stream->credit_sent || credit;
}

struct weft_stream_summary weft_stream_summarize(const struct weft_stream *stream)
{
	weft_assert(!weft_stream_is_busy(stream));
	return (struct weft_stream_summary){ .next_sequence = stream->next_sequence,
					     .expected = stream->expected,
					     .resume_at = stream->resume_at,
					     .window_bytes = stream->window_bytes,
					     .packet_size = stream->packet_size,
					     .window = stream->window,
					     .credit_sent = stream->credit_sent,
					     .peer_credit = stream->peer_credit,
					     .peer_cq_full = stream->peer_cq_full };
}

void weft_stream_resume(struct weft_stream *stream, const struct weft_stream_summary *summary)
{
	weft_stream_start(stream, summary->packet_size, summary->window, summary->window_bytes);
	stream->acked = stream->sent = stream->next_sequence = summary->next_sequence;
	stream->expected = stream->ack_sent = summary->expected;
	stream->resume_at = summary->resume_at;
	stream->credit_sent = summary->credit_sent;
	stream->peer_credit = summary->peer_credit;
	stream->peer_cq_full = summary->peer_cq_full;
}

struct weft_abandoned weft_stream_abandon(struct weft_stream *stream,
					  struct weft_packet_pools *pools)
{
	struct weft_abandoned abandoned = { 0 };

	if (stream->open)
		weft_stream_seal(stream);
	if (!stream->oldest)
		return abandoned;
	for (const struct weft_packet *packet = stream->oldest; packet; packet = packet->next) {
		abandoned.completed += packet->completed;
		abandoned.injects[0] += packet->injects[0];
		abandoned.injects[1] += packet->injects[1];
	}
	weft_stream_take_ack(stream, pools, stream->next_sequence);
	return abandoned;
}

bool weft_stream_must_deliver(const struct weft_stream *stream)
{
	const struct weft_packet *packet = stream->oldest;

	while (packet && !packet->must_deliver)
		packet = packet->next;
	return packet || (stream->open && stream->open->must_deliver);
}

size_t weft_stream_in_flight(const struct weft_stream *stream)
{
	size_t bytes = stream->open ? stream->open->size : 0;

	for (const struct weft_packet *packet = stream->oldest; packet; packet = packet->next)
		bytes += packet->size;
	return bytes;
}

/* Moves the open packet to a buffer that holds twice size bytes, if the packet size allows. */
static bool weft_stream_grow(struct weft_stream *stream, struct weft_packet_pools *pools,
			     size_t size)
{
	struct weft_packet *old = stream->open;
	struct weft_packet *packet =
		weft_stream_new_packet(stream, pools, weft_min(2 * size, stream->packet_size));

	if (!packet)
		return false;
	memcpy(packet->bytes, old->bytes, old->size);
	packet->size = old->size;
	packet->wants_ack = old->wants_ack;
	packet->must_deliver = old->must_deliver;
	packet->completed = old->completed;
	memcpy(packet->injects, old->injects, sizeof(old->injects));
	weft_packet_put(pools, old);
	stream->open = packet;
	return true;
}

enum weft_room weft_stream_make_room(struct weft_stream *stream, struct weft_packet_pools *pools,
				     size_t size, bool more_follow)
{
	if (stream->open) {
		bool grown = !weft_stream_would_overflow(stream, size) &&
			     weft_stream_grow(stream, pools, stream->open->size + size);

		return grown ? WEFT_ROOM_MADE : WEFT_ROOM_AFTER_SEAL;
	}
	if (more_follow &&
	    weft_stream_open(stream, pools, stream->packet_size - WEFT_PACKET_HEADER) ==
		    WEFT_ROOM_MADE)
		return WEFT_ROOM_MADE;
	return weft_stream_open(stream, pools, size);
}

bool weft_stream_reserve(const struct weft_stream *stream, struct weft_packet_pools *pools,
			 size_t count)
{
	size_t taken = count + !!stream->open;
	struct weft_packet *first = NULL, *packet;

	if (stream->next_sequence - stream->acked + taken > stream->window ||
	    stream->bytes + taken * stream->packet_size > stream->window_bytes)
		return false;
	for (; count && (packet = weft_packet_get(pools, stream->packet_size)); count--) {
		packet->next = first;
		first = packet;
	}
	while ((packet = first)) {
		first = packet->next;
		weft_packet_put(pools, packet);
	}
	return !count;
}

void weft_stream_review_ack(struct weft_stream *stream, bool has_link, uint64_t now)
{
	if (!has_link || stream->ack_sent == stream->expected) {
		stream->ack_deadline = 0;
	} else if (!stream->ack_deadline || stream->ack_sent != stream->ack_sent_before) {
		/* Outgoing packets still carry acknowledgements, so restart the delay. */
		stream->ack_sent_before = stream->ack_sent;
		stream->ack_deadline = now + WEFT_ACK_DELAY;
	} else if (now >= stream->ack_deadline) {
		stream->ack_deadline = 0;
		stream->ack_now = true;
	}
}
