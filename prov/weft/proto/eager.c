#include "proto/eager.h"

bool weft_eager_step(struct weft_op *op)
{
	struct weft_peer *peer = op->peer;

	if (!weft_eager_write(peer, &op->envelope, op->iov, op->size))
		return false;
	if (!(op->flags & WEFT_ACKED_LEVELS)) {
		weft_eager_vouch(peer, &op->envelope, op->flags);
		weft_op_end(op, 0);
		return true;
	}
	peer->stream.open->urgent = true;
	op->sequence = peer->stream.next_sequence;
	weft_op_enter(op, WEFT_PHASE_STARTED);
	weft_list_move(&peer->awaiting, &op->node);
	return true;
}
