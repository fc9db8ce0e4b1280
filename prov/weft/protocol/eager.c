#include "protocol/eager.h"

bool weft_eager_suits(const struct weft_op *op)
{
	const struct weft_peer *peer = op->peer;

	if (!weft_op_can_be_fetched(op))
		return true;
	if (op->flags & FI_MATCH_COMPLETE)
		return false;
	return (op->size <= peer->eager_limit && peer->stream.credit == WEFT_CREDIT_OPEN) ||
	       op->flags & FI_INJECT || !op->size;
}

bool weft_eager_step(struct weft_op *op)
{
	struct weft_peer *peer = op->peer;

	if (!weft_eager_write(peer, &op->envelope, op->iov, op->size))
		return false;
	if (!(op->flags & WEFT_ACKED_LEVELS)) {
		weft_eager_note_completed(peer, &op->envelope, op->flags);
		weft_op_end(op, 0);
		return true;
	}
	peer->stream.open->wants_ack = true;
	op->sequence = peer->stream.next_sequence;
	weft_op_enter(op, WEFT_PHASE_STARTED);
	weft_list_move(&peer->awaiting, &op->node);
	return true;
}
