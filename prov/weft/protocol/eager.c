#include "protocol/eager.h"

#include "peer/coalesce.h"

/* With no descriptor, or a round trip this long, copying a message costs less than reading it. */
#define WEFT_FAR_PEER WEFT_MS

/* The most data that one packet carries. */
static size_t weft_eager_part_size(const struct weft_peer *peer)
{
	return peer->hot->stream.packet_size - WEFT_PACKET_OVERHEAD;
}

/* Whether a message that no packet holds can be sent in PART frames, and all of them now. */
static bool weft_eager_fits_in_parts(const struct weft_op *op)
{
	struct weft_peer *peer = op->peer;

	return op->size <= WEFT_BUFFERED_MAX && peer->hot->terms.features & WEFT_FEATURE_PARTS &&
	       (!op->desc[0] || peer->hot->terms.round_trip >= WEFT_FAR_PEER) &&
	       weft_stream_reserve(&peer->hot->stream, &peer->transport->packets,
				   (op->size - 1) / weft_eager_part_size(peer) + 1);
}

/*
 * Whether a message above the eager limit is sent at once all the same. For a lone one to an
 * otherwise idle peer, the round trip of a read costs more than the copies. In a burst the reads
 * overlap.
 */
static bool weft_eager_saves_round_trip(const struct weft_op *op)
{
	const struct weft_peer *peer = op->peer;
	const struct weft_transport *carrier = weft_peer_carrier(peer);
	const struct weft_hot *hot = peer->hot;

	return weft_coalesce_is_lone(peer) && hot->load.queued <= 1 && !hot->load.started &&
	       !op->on_gpu && !carrier->reads_by_copy && !carrier->is_loopback &&
	       peer->worker->params.eager_limit == WEFT_PARAM_AUTO &&
	       hot->terms.features & WEFT_FEATURE_BUFFERING &&
	       (op->size <= weft_eager_part_size(peer) || weft_eager_fits_in_parts(op));
}

bool weft_eager_suits(const struct weft_op *op)
{
	const struct weft_peer *peer = op->peer;

	if (!weft_op_can_be_fetched(op))
		return true;
	if (op->flags & FI_MATCH_COMPLETE)
		return false;
	if (op->flags & FI_INJECT || !op->size)
		return true;
	return peer->hot->stream.peer_credit == WEFT_CREDIT_OPEN &&
	       (op->size <= peer->hot->terms.eager_limit || weft_eager_saves_round_trip(op));
}

/* Each part leaves while the next is copied. The packets have been reserved, so none can fail. */
static void weft_eager_write_parts(struct weft_op *op)
{
	struct weft_peer *peer = op->peer;
	struct weft_frame frame = { .type = WEFT_FRAME_PART,
				    .envelope = op->envelope,
				    .size = op->size };

	for (; frame.offset < op->size; frame.offset += frame.payload_size) {
		enum weft_blocker blocker;
		uint8_t *payload;

		frame.payload_size = weft_min(op->size - frame.offset, weft_eager_part_size(peer));
		weft_output_flush(peer);
		blocker = weft_output_frame(peer, &frame, &payload);
		weft_assert(!blocker);
		if (blocker)
			return;
		weft_iov_gather(payload, op->iov, frame.offset, frame.payload_size);
	}
	peer->counters.eager_sent++;
	peer->counters.eager_sent_bytes += op->size;
}

enum weft_blocker weft_eager_step(struct weft_op *op)
{
	struct weft_hot *hot = op->peer->hot;
	enum weft_blocker blocker = WEFT_NOT_BLOCKED;

	if (op->size > weft_eager_part_size(op->peer))
		weft_eager_write_parts(op);
	else
		blocker = weft_output_message(op->peer, &op->envelope, op->iov, op->count, op->size,
					      false);
	if (blocker)
		return blocker;
	if (op->flags & WEFT_ACKED_LEVELS) {
		weft_op_enter(op, WEFT_PHASE_STARTED);
		weft_op_await_ack(op);
	} else {
		weft_stream_note_completed(&hot->stream, op->flags & WEFT_NO_CONTEXT,
					   op->kind & FI_TAGGED);
		weft_op_end(op, 0);
	}
	return WEFT_NOT_BLOCKED;
}
