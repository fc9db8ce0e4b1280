#include "protocol/cancel.h"

#include "peer/connect.h"
#include "peer/registration.h"
#include "protocol/answer.h"
#include "protocol/rendezvous.h"

#define WEFT_CANCEL_GRACE (750 * WEFT_MS)

int weft_cancel_begin(struct weft_op *op)
{
	struct weft_worker *worker = op->peer->worker;
	int ret;

	if (weft_op_is_unsent(op)) {
		weft_op_end(op, FI_WEFT_CANCELED);
		return 0;
	}
	op->cancel_at = weft_worker_clock(worker) + WEFT_CANCEL_GRACE;
	ret = weft_rendezvous_cancel(op);
	if (ret) {
		op->cancel_at = 0;
		return ret;
	}
	weft_op_unlist(op);
	weft_list_append(&worker->canceled, &op->listed);
	weft_worker_wake_by(worker, op->cancel_at);
	return 0;
}

/*
 * Reports the op as canceled, but keeps it until the peer's next frame for it, or until the device
 * is done with its stage. That frame may need a DONE in reply, and until then the op still holds
 * back operations that are ordered after it.
 */
static void weft_cancel_abandon(struct weft_op *op)
{
	weft_op_unlist(op);
	op->report(op, FI_WEFT_CANCELED);
	/* A REKEY may have started a registration. */
	weft_registration_release(op);
	weft_peer_wake(op->peer, WEFT_AWAITS_REGISTRATION);
	op->report = NULL;
	op->abandoned = true;
}

static void weft_cancel_force(struct weft_op *op)
{
	/* Only closing the link stops the transport from touching the memory. */
	if (weft_op_is_exposed(op))
		weft_connect_drop(op->peer);
	else if (op->role == WEFT_ROLE_NONE ||
		 (op->role == WEFT_ROLE_NATIVE && !weft_op_is_on_device(op)))
		weft_op_end(op, FI_WEFT_CANCELED);
	else if (op->role == WEFT_ROLE_SINK || weft_op_is_pulled(op))
		weft_answer_with(op, FI_WEFT_CANCELED);
	else
		weft_cancel_abandon(op);
}

uint64_t weft_cancel_due(const struct weft_worker *worker)
{
	if (weft_list_empty(&worker->canceled))
		return WEFT_NEVER;
	return weft_owner(worker->canceled.next, struct weft_op, listed)->cancel_at;
}

void weft_cancel_expire(struct weft_worker *worker)
{
	while (weft_cancel_due(worker) <= worker->now)
		weft_cancel_force(weft_owner(worker->canceled.next, struct weft_op, listed));
}
