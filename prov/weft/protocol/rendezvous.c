#include "protocol/rendezvous.h"

#include "peer/output.h"
#include "protocol/source.h"

/*
 * Whether the receiver may fetch the message before a receive matches it. Programs written for
 * ofi_rxm count on sends up to WEFT_BUFFERED_MAX not waiting for a receive.
 */
static bool weft_rendezvous_may_be_buffered(const struct weft_op *op, bool is_short)
{
	const struct weft_peer *peer = op->peer;

	return op->size <= WEFT_BUFFERED_MAX && !is_short && !(op->flags & FI_MATCH_COMPLETE) &&
	       peer->worker->params.eager_limit == WEFT_PARAM_AUTO &&
	       peer->hot->terms.features & WEFT_FEATURE_BUFFERING;
}

enum weft_blocker weft_rendezvous_step(struct weft_op *op, bool by_choice)
{
	struct weft_peer *peer = op->peer;
	struct weft_frame frame = { .type = WEFT_FRAME_OFFER,
				    .envelope = op->envelope,
				    .size = op->size };
	/* A short message is not worth a registration. */
	bool is_short = !by_choice && op->size <= peer->hot->terms.eager_limit;
	enum weft_blocker blocker;

	if (weft_rendezvous_may_be_buffered(op, is_short))
		frame.envelope.flags |= WEFT_FRAME_BUFFER;
	blocker = weft_source_announce(op, &frame, !is_short);
	if (blocker)
		return blocker;
	weft_op_enter(op, WEFT_PHASE_STARTED);
	weft_peer_rare_counters(peer)->credit_stalls +=
		is_short && !(op->flags & FI_MATCH_COMPLETE);
	weft_peer_rare_counters(peer)->rendezvous_sent++;
	weft_peer_rare_counters(peer)->rendezvous_sent_bytes += op->size;
	return WEFT_NOT_BLOCKED;
}

static enum weft_blocker weft_rendezvous_cancel_step(struct weft_op *op)
{
	const struct weft_frame frame = { .type = WEFT_FRAME_CANCEL, .reply = op->remote };

	return weft_output_last_frame(op, &frame);
}

int weft_rendezvous_cancel(struct weft_op *op)
{
	struct weft_op *request;

	if (!(op->kind & FI_SEND) || op->role != WEFT_ROLE_SOURCE || op->source.pulled)
		return 0;
	request = weft_op_open(op->peer);
	if (!request)
		return -FI_ENOMEM;
	request->remote = op->id;
	request->cancel_at = op->cancel_at;
	weft_op_schedule(request, WEFT_PENDING_ANSWERS, weft_rendezvous_cancel_step);
	return 0;
}
