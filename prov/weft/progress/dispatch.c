/*
 * Where the events of an established link arrive; see transport/events.h. A packet is taken apart
 * here, and each of its frames goes to its handler exactly once.
 */
#include <inttypes.h>

#include "peer/connect.h"
#include "peer/lease.h"
#include "peer/loan.h"
#include "peer/negotiate.h"
#include "peer/park.h"
#include "peer/side.h"
#include "peer/trace.h"
#include "protocol/answer.h"
#include "protocol/atomic.h"
#include "protocol/native.h"
#include "protocol/rma.h"
#include "protocol/segment.h"
#include "protocol/sink.h"
#include "protocol/source.h"
#include "protocol/verify.h"
#include "receive/assembly.h"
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
	[WEFT_FRAME_SETTINGS] = weft_negotiate_take,  [WEFT_FRAME_REKEY] = weft_source_take_rekey,
	[WEFT_FRAME_DROP] = weft_side_take_drop,      [WEFT_FRAME_LEASE] = weft_lease_take,
	[WEFT_FRAME_RECALL] = weft_lease_take_recall, [WEFT_FRAME_RETURN] = weft_loan_take_return,
	[WEFT_FRAME_PART] = weft_assembly_take_part,  [WEFT_FRAME_SEGMENT] = weft_segment_take,
	[WEFT_FRAME_CHECK] = weft_verify_take_check,  [WEFT_FRAME_SUM] = weft_sink_take_sum,
};

static int weft_dispatch_other(struct weft_peer *peer, const struct weft_frame *frame)
{
	if (weft_frame_features(frame) & ~peer->hot->terms.features)
		return FI_WEFT_PROTOCOL;
	weft_trace(peer, "gets a frame of type %d for id %#" PRIx64 ", with %zu bytes", frame->type,
		   frame->id, frame->payload_size);
	return weft_handlers[frame->type](peer, frame);
}

/*
 * Hands each frame to its handler. Returns 0 or a cause. If a handler fails, the packet's replay
 * resumes with that frame.
 */
static weft_inline int weft_dispatch_frames(struct weft_peer *peer, const uint8_t *start,
					    const uint8_t *end)
{
	struct weft_frame frame;

	if (weft_unlikely(peer->hot->stream.resume_at > (size_t)(end - start)))
		return FI_WEFT_PROTOCOL;
	for (const uint8_t *at = start + peer->hot->stream.resume_at, *next; at < end; at = next) {
		int cause;

		next = weft_frame_decode(&frame, at, end);
		if (weft_unlikely(!next))
			cause = FI_WEFT_PROTOCOL;
		else if (weft_likely(frame.type == WEFT_FRAME_MESSAGE))
			cause = weft_match_take_message(peer, &frame);
		else
			cause = weft_dispatch_other(peer, &frame);
		if (weft_unlikely(cause)) {
			weft_stream_advance_partly(&peer->hot->stream, (size_t)(at - start));
			return cause;
		}
	}
	return 0;
}

/*
 * A closing endpoint has nobody to deliver to, but does not keep its peers waiting. Its
 * acknowledgement must not pass for the success of a write.
 */
static int weft_dispatch_discard(struct weft_peer *peer)
{
	peer->hot->terms.refusals++;
	return 0;
}

static weft_inline int weft_dispatch_body(struct weft_peer *peer, const uint8_t *start,
					  const uint8_t *end, uint32_t sequence)
{
	struct weft_stream *stream = &peer->hot->stream;
	enum weft_sequence_verdict verdict = weft_stream_check_sequence(stream, sequence);
	int cause;

	if (weft_unlikely(verdict != WEFT_SEQUENCE_NEXT))
		return verdict == WEFT_SEQUENCE_REPLAY ? 0 : FI_WEFT_PROTOCOL;
	cause = weft_likely(peer->endpoint->state == WEFT_ENDPOINT_ENABLED)
			? weft_dispatch_frames(peer, start, end)
			: weft_dispatch_discard(peer);
	if (weft_unlikely(cause))
		return cause;
	weft_stream_advance(stream);
	weft_fsm_served(&peer->conn);
	weft_peer_check_soon(peer);
	return 0;
}

static inline void weft_dispatch_ack(struct weft_peer *peer, uint32_t ack)
{
	struct weft_hot *hot = peer->hot;

	weft_fsm_heard(&peer->conn, peer->worker->now);
	weft_stream_take_ack(&hot->stream, &peer->transport->packets, ack);
	/* The state machine must learn if nothing is pending now, or it would time a silence. */
	weft_peer_check_soon(peer);
	weft_peer_wake(peer, WEFT_AWAITS_ACK | WEFT_AWAITS_MEMORY);
}

/* Ends the ops that wait for nothing but the acknowledgement of their packet. */
static void weft_dispatch_acked_ops(struct weft_hot *hot, unsigned flags)
{
	weft_list_each_safe (node, &hot->unacked) {
		struct weft_op *op = weft_owner(node, struct weft_op, node);

		if (!weft_stream_is_acked(&hot->stream, op->eager.sequence))
			break;
		if (!(flags & WEFT_PACKET_REFUSING && op->kind & FI_WRITE))
			weft_op_end(op, 0);
	}
}

/* Handles a header's acknowledgement and credit. Returns 0, or a cause to close the link. */
static inline int weft_dispatch_header(struct weft_peer *peer,
				       const struct weft_packet_header *header)
{
	struct weft_hot *hot = peer->hot;

	if (weft_unlikely(!weft_stream_is_possible(&hot->stream, header)))
		return FI_WEFT_PROTOCOL;
	weft_fsm_note_packet(&peer->conn);
	if (header->ack != hot->stream.acked) {
		weft_dispatch_ack(peer, header->ack);
	} else if (!hot->stream.oldest && !hot->reading) {
		/* What is pending waits for the peer's application, not for the network. */
		weft_fsm_alive(&peer->conn, peer->worker->now);
	}
	if (weft_unlikely(!weft_list_empty(&hot->unacked)))
		weft_dispatch_acked_ops(hot, header->flags);
	if (weft_stream_take_credit(&hot->stream, header->credit, header->cq_full))
		weft_peer_wake(peer, WEFT_AWAITS_CREDIT);
	if (weft_unlikely(hot->terms.settings_due))
		weft_negotiate(peer);
	return 0;
}

static inline void weft_dispatch_trace(const struct weft_peer *peer,
				       const struct weft_packet_header *header, size_t size)
{
	weft_trace_fast(peer->endpoint, peer, "gets packet %u of %zu bytes, ack %u, flags %#x",
			header->sequence, size, header->ack, header->flags);
}

/* The slow path of weft_on_packet, which handles every case. */
static __attribute__((noinline)) void weft_dispatch_packet(struct weft_link *link,
							   const uint8_t *bytes, size_t size)
{
	struct weft_peer *peer = link->owner;
	struct weft_hot *hot = peer->hot;
	struct weft_packet_header header;
	int cause;

	/* A side link carries no packets. */
	if (weft_unlikely(peer->conn.state != WEFT_CONN_UP || hot->link != link))
		return;
	link->bytes_received += size;
	weft_packet_decode(&header, bytes);
	weft_dispatch_trace(peer, &header, size);
	cause = weft_dispatch_header(peer, &header);
	if (weft_likely(!cause) && size > WEFT_PACKET_HEADER)
		cause = weft_dispatch_body(peer, bytes + WEFT_PACKET_HEADER, bytes + size,
					   header.sequence);
	if (weft_unlikely(cause)) {
		weft_connect_break(peer, link->failure ? link->failure : cause);
		return;
	}
	if (weft_unlikely(
		    weft_stream_answer_now(&hot->stream, header.flags, peer->endpoint->credit)))
		weft_peer_ready(peer);
	if (weft_likely(!(header.flags &
			  (WEFT_PACKET_GOODBYE | WEFT_PACKET_HANG_UP | WEFT_PACKET_PARK))))
		return;
	if (header.flags & WEFT_PACKET_GOODBYE) {
		weft_connect_goodbye(peer);
	} else if (header.flags & WEFT_PACKET_PARK) {
		weft_park_take(peer, header.flags);
	} else {
		hot->hanging_up = true;
		weft_fsm_note_hang_up(&peer->conn);
	}
}

/*
 * Whether a packet with a plain header is the next in its stream, and brings nothing that work is
 * waiting for.
 */
static weft_inline bool weft_dispatch_is_routine(const struct weft_peer *peer,
						 const struct weft_link *link,
						 const struct weft_packet_header *header)
{
	const struct weft_hot *hot = peer->hot;

	return weft_likely(peer->conn.state == WEFT_CONN_UP) && weft_likely(hot->link == link) &&
	       weft_stream_is_routine(&hot->stream, header) && weft_likely(peer->timer_is_soon) &&
	       weft_likely(!(hot->terms.settings_due | hot->blockers)) &&
	       weft_likely(weft_list_empty(&hot->unacked)) &&
	       weft_likely(peer->endpoint->state == WEFT_ENDPOINT_ENABLED);
}

/*
 * Takes a packet whose only frame is a message with these flags. Latency depends on a routine one
 * for the oldest receive, with which nothing can fail. Any other is read again from its start.
 */
static weft_inline void weft_dispatch_sole(struct weft_link *link, const uint8_t *bytes,
					   size_t size, unsigned flags)
{
	struct weft_peer *peer = link->owner;
	struct weft_stream *stream = &peer->hot->stream;
	struct weft_arrival arrival = {
		.peer = peer,
		.envelope.flags = flags,
		.size = size - WEFT_PACKET_HEADER - weft_envelope_size(flags),
	};
	struct weft_packet_header header;
	struct weft_receive *receive = NULL;

	if (weft_packet_decode_plain(&header, bytes) &&
	    weft_dispatch_is_routine(peer, link, &header)) {
		arrival.payload = weft_envelope_decode(
			&arrival.envelope, bytes + WEFT_PACKET_HEADER + WEFT_FRAME_HEAD);
		receive = weft_match_expected(&arrival);
	}
	if (weft_unlikely(!receive)) {
		weft_dispatch_packet(link, bytes, size);
		return;
	}
	weft_dispatch_trace(peer, &header, size);
	link->bytes_received += size;
	weft_match_count_message(peer, arrival.size);
	weft_receive_dequeue(receive);
	weft_receive_fill(peer->endpoint, receive, &arrival);
	weft_stream_advance(stream);
	if (header.ack != stream->acked || (!stream->oldest && !peer->hot->reading)) {
		weft_fsm_alive(&peer->conn, peer->worker->now);
		weft_stream_take_ack(stream, &peer->transport->packets, header.ack);
	}
	weft_fsm_served(&peer->conn);
	weft_fsm_note_packet(&peer->conn);
	if (weft_unlikely(weft_stream_answer_now(stream, header.flags, peer->endpoint->credit)))
		weft_peer_ready(peer);
}

/* Each usual kind of envelope has its own copy of the short way, in which its layout is fixed. */
void weft_on_packet(struct weft_link *link, const uint8_t *bytes, size_t size)
{
	const uint8_t *frames = bytes + WEFT_PACKET_HEADER;
	size_t room = size - WEFT_PACKET_HEADER;

	weft_assert(size >= WEFT_PACKET_HEADER);
	if (weft_frame_is_sole(frames, room, WEFT_FRAME_TAGGED))
		weft_dispatch_sole(link, bytes, size, WEFT_FRAME_TAGGED);
	else if (weft_frame_is_sole(frames, room, WEFT_FRAME_TAGGED | WEFT_FRAME_CQ_DATA))
		weft_dispatch_sole(link, bytes, size, WEFT_FRAME_TAGGED | WEFT_FRAME_CQ_DATA);
	else if (weft_frame_is_sole(frames, room, 0))
		weft_dispatch_sole(link, bytes, size, 0);
	else
		weft_dispatch_packet(link, bytes, size);
}

void weft_on_read(const struct weft_read *read)
{
	const struct weft_op *op = read->owner;

	if (op->role == WEFT_ROLE_NATIVE)
		weft_native_take_chunk(read);
	else
		weft_sink_take_read(read);
}

void weft_on_room(struct weft_link *link)
{
	weft_peer_wake(link->owner, WEFT_AWAITS_LINK);
}
