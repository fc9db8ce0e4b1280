/*
 * Where the events of transport/events.h arrive. A packet is taken apart here, and each of its
 * frames goes to its handler exactly once.
 */
#include "peer/accept.h"
#include "peer/connect.h"
#include "peer/dial.h"
#include "peer/negotiate.h"
#include "peer/stream.h"
#include "protocol/answer.h"
#include "protocol/atomic.h"
#include "protocol/rma.h"
#include "protocol/sink.h"
#include "protocol/source.h"
#include "receive/match.h"
#include "transport/events.h"

static int weft_dispatch_ignore(struct weft_peer *peer, const struct weft_frame *frame)
{
	return 0;
}

static int (*const weft_handlers[WEFT_FRAME_TYPES])(struct weft_peer *,
						    const struct weft_frame *) = {
	[WEFT_FRAME_OFFER] = weft_match_take_offer,   [WEFT_FRAME_PULL] = weft_source_take_pull,
	[WEFT_FRAME_DATA] = weft_sink_take_data,      [WEFT_FRAME_DONE] = weft_answer_take,
	[WEFT_FRAME_CANCEL] = weft_match_take_cancel, [WEFT_FRAME_WRITE] = weft_rma_take_write,
	[WEFT_FRAME_READ] = weft_rma_take_read,       [WEFT_FRAME_GRANT] = weft_rma_take_grant,
	[WEFT_FRAME_ATOMIC] = weft_atomic_take,       [WEFT_FRAME_PING] = weft_dispatch_ignore,
	[WEFT_FRAME_SETTINGS] = weft_negotiate_take,
};

static int weft_dispatch_other(struct weft_peer *peer, const struct weft_frame *frame)
{
	if (weft_frame_features(frame) & ~peer->stream.features)
		return FI_WEFT_PROTOCOL;
	return weft_handlers[frame->type](peer, frame);
}

/* If a frame cannot be taken, the packet's replay resumes with that frame. */
static weft_inline int weft_dispatch_frames(struct weft_peer *peer, const uint8_t *start,
					    const uint8_t *end)
{
	struct weft_frame frame;

	if (weft_unlikely(peer->stream.resume_at > (size_t)(end - start)))
		return FI_WEFT_PROTOCOL;
	for (const uint8_t *at = start + peer->stream.resume_at, *next; at < end; at = next) {
		int cause;

		next = weft_frame_decode(&frame, at, end);
		if (weft_unlikely(!next))
			cause = FI_WEFT_PROTOCOL;
		else if (weft_likely(frame.type == WEFT_FRAME_MESSAGE))
			cause = weft_match_take_message(peer, &frame);
		else
			cause = weft_dispatch_other(peer, &frame);
		if (weft_unlikely(cause)) {
			peer->stream.resume_at = (uint32_t)(at - start);
			return cause;
		}
	}
	return 0;
}

static weft_inline int weft_dispatch_body(struct weft_peer *peer, const uint8_t *start,
					  const uint8_t *end, uint32_t sequence)
{
	int32_t ahead = weft_sequence_distance(peer->stream.expected, sequence);
	int cause;

	if (weft_unlikely(ahead)) {
		/* A replay of what we have: our acknowledgement was lost. */
		peer->stream.ack_now = true;
		return ahead < 0 ? 0 : FI_WEFT_PROTOCOL;
	}
	/* A closing endpoint has nobody to deliver to, but does not keep its peers waiting. */
	cause = weft_likely(peer->endpoint->state == WEFT_ENDPOINT_ENABLED)
			? weft_dispatch_frames(peer, start, end)
			: 0;
	if (weft_likely(!cause))
		weft_stream_advance(peer);
	return cause;
}

void weft_on_packet(struct weft_link *link, const uint8_t *bytes, size_t size)
{
	struct weft_peer *peer = link->owner;
	struct weft_stream *stream = &peer->stream;
	struct weft_packet_header header;
	int cause = 0;

	if (weft_unlikely(peer->conn.state != WEFT_CONN_UP))
		return;
	weft_packet_decode(&header, bytes);
	if (weft_unlikely(!weft_stream_hear(peer, &header)))
		cause = FI_WEFT_PROTOCOL;
	else if (weft_unlikely(stream->settings_due))
		weft_negotiate(peer);
	if (weft_likely(!cause) && size > WEFT_PACKET_HEADER)
		cause = weft_dispatch_body(peer, bytes + WEFT_PACKET_HEADER, bytes + size,
					   header.sequence);
	if (weft_unlikely(cause)) {
		weft_connect_break(peer, peer->link->failure ? peer->link->failure : cause);
		return;
	}
	if (weft_unlikely(header.flags & WEFT_PACKET_ACK_NOW ||
			  stream->credit_told < peer->endpoint->credit))
		stream->ack_now = true;
	if (weft_unlikely(stream->ack_now))
		weft_peer_ready(peer);
	if (weft_likely(!(header.flags & (WEFT_PACKET_GOODBYE | WEFT_PACKET_HANG_UP))))
		return;
	if (header.flags & WEFT_PACKET_GOODBYE) {
		weft_connect_goodbye(peer);
	} else {
		stream->hanging_up = true;
		peer->conn.dialer = false;
	}
}

void weft_on_read(const struct weft_read *read)
{
	weft_sink_take_read(read);
}

void weft_on_room(struct weft_link *link)
{
	weft_peer_ready(link->owner);
}

enum weft_rejection weft_on_connreq(const struct weft_connreq *connreq)
{
	return weft_accept_take_dial(connreq->listener->owner, connreq);
}

void weft_on_connected(struct weft_link *link, const uint8_t *hello, size_t size)
{
	weft_dial_take_connected(link->owner, hello, size);
}

void weft_on_not_connected(struct weft_link *link, int cause, const uint8_t *hello, size_t size)
{
	weft_dial_take_not_connected(link->owner, cause, hello, size);
}

void weft_on_link_failed(struct weft_link *link)
{
	weft_connect_break(link->owner, link->failure);
}
