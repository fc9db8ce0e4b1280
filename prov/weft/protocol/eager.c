#include "protocol/eager.h"

#include "peer/output.h"

bool weft_eager_suits(const struct weft_op *op)
{
	const struct weft_peer *peer = op->peer;

	if (!weft_op_can_be_fetched(op))
		return true;
	if (op->flags & FI_MATCH_COMPLETE)
		return false;
	return (op->size <= peer->hot->terms.eager_limit &&
		peer->hot->stream.peer_credit == WEFT_CREDIT_OPEN) ||
	       op->flags & FI_INJECT || !op->size;
}

enum weft_blocker weft_eager_step(struct weft_op *op)
{
	struct weft_hot *hot = op->peer->hot;
	enum weft_blocker blocker =
		weft_output_message(op->peer, &op->envelope, op->iov, op->size, false);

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
