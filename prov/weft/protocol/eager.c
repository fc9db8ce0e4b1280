#include "protocol/eager.h"

#include "peer/coalesce.h"

/*
 * Whether a message above the eager limit is sent whole all the same, since it fits in a packet.
 * For a lone one to an otherwise idle peer, the round trip of a read costs more than two copies. In
 * a burst the reads overlap.
 */
static bool weft_eager_saves_round_trip(const struct weft_op *op)
{
	const struct weft_peer *peer = op->peer;
	const struct weft_transport *carrier = weft_peer_carrier(peer);
	const struct weft_hot *hot = peer->hot;

	return op->size <= hot->stream.packet_size - WEFT_PACKET_OVERHEAD &&
	       weft_coalesce_is_lone(peer) && hot->load.queued <= 1 && !hot->load.started &&
	       !carrier->reads_by_copy && !carrier->is_loopback &&
	       peer->worker->params.eager_limit == WEFT_PARAM_AUTO &&
	       hot->terms.features & WEFT_FEATURE_BUFFERING;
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

enum weft_blocker weft_eager_step(struct weft_op *op)
{
	struct weft_hot *hot = op->peer->hot;
	enum weft_blocker blocker =
		weft_output_message(op->peer, &op->envelope, op->iov, op->count, op->size, false);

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
