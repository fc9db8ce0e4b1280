/*
 * Checks on fi_cancel, which must end an operation within a second. A transfer that is under way
 * gets a grace period in which to finish. After that it is aborted, and so is the matching
 * operation at the peer.
 */
#include <sys/param.h>

#include "oracle/internal.h"

#define CANCEL_LIMIT WEFT_SECOND
/* The provider's grace period is 750 ms, on a clock that may lag the simulator's. */
#define GRACE (700 * WEFT_MS)

void op_cancel(struct op *op)
{
	struct actor *actor = op->actor;
	ssize_t result;

	sim_current = actor->process;
	result = fi_cancel(&actor->ep->fid, op);
	sim_trace("cancels %s: %zd", op_describe(op), result);
	op_check(op, result != -FI_ENOMEM || actor->process->denials, "cannot be canceled");
	if (op->canceled || result == -FI_ENOMEM)
		return;
	op->canceled = ++oracle.tick;
	op->canceled_at = sim_now;
	op->canceled_before = actor->last_canceled;
	actor->last_canceled = op;
}

void cancels_check(const struct actor *actor)
{
	for (const struct op *op = actor->last_canceled; op; op = op->canceled_before) {
		uint64_t start = MAX(op->canceled_at, actor->process->suspended_until);

		op_check(op, op->state != OP_PENDING || sim_now < start + CANCEL_LIMIT,
			 "outlasts its cancel");
	}
}

/* Whether a canceled op was aborted, or may have been although its completion is not yet read. */
static bool may_be_aborted(const struct op *op)
{
	bool is_unread = op->state == OP_PENDING || op->state == OP_DISCARDED;

	return op->was_aborted || (is_unread && sim_now >= op->canceled_at + GRACE);
}

static bool could_pair(const struct op *send, const struct op *receive)
{
	return send->kind == OP_SEND && receive->kind == OP_RECEIVE && !send->match &&
	       send->site == receive->actor->site && receive_matches(receive, send);
}

static bool has_canceled_partner(const struct op *op)
{
	EACH_OP (other) {
		if (other->canceled && may_be_aborted(other) &&
		    (could_pair(op, other) || could_pair(other, op)))
			return true;
	}
	return false;
}

bool cancel_explains(struct op *op)
{
	if ((op->canceled && sim_now >= op->canceled_at + GRACE) || has_canceled_partner(op)) {
		op->was_aborted = true;
		return true;
	}
	return op->canceled;
}

bool op_was_canceled_in_time(const struct op *op)
{
	return FI_WEFT_CAUSE(op->cause) == FI_WEFT_CANCELED && !op->was_aborted;
}
