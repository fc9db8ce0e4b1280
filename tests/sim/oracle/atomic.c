/*
 * Atomics. Each adds 1 to its own byte of the target's atomic_slots. That byte shows how often it
 * was applied, and the bytes that a fetching atomic returns show the order.
 */
#include <string.h>

#include <rdma/fi_atomic.h>

#include "oracle/internal.h"

struct op *op_atomic(struct actor *actor, struct site *to, uint64_t flags)
{
	struct op *op;
	uint8_t *operands;

	if (oracle.atomics == ATOMIC_SLOTS)
		return NULL;
	op = op_open(actor, to, OP_ATOMIC, ATOMIC_SLOTS, flags);
	op->slot = oracle.atomics++;
	operands = memset(op->buffer.pieces->iov_base, 0, ATOMIC_SLOTS);
	operands[op->slot] = 1;
	if (flags & FI_READ)
		return op_posted(op, fi_fetch_atomic(actor->ep, operands, ATOMIC_SLOTS, NULL,
						     op->fetched, NULL,
						     actor_address(op->actor, op->site), 0,
						     ATOMIC_KEY(op->site), FI_UINT8, FI_SUM, op));
	return op_posted(op, fi_atomic(actor->ep, operands, ATOMIC_SLOTS, NULL,
				       actor_address(op->actor, op->site), 0, ATOMIC_KEY(op->site),
				       FI_UINT8, FI_SUM, op));
}

/*
 * The actor whose memory the atomic has changed, or NULL. It must have been applied at most once.
 */
static const struct actor *find_host(const struct op *atomic)
{
	const struct actor *host = NULL;

	for (const struct actor *actor = atomic->site->actor; actor; actor = actor->predecessor) {
		if (!actor->atomic_slots[atomic->slot])
			continue;
		op_check(atomic, !host && actor->atomic_slots[atomic->slot] == 1,
			 "is applied twice");
		host = actor;
	}
	return host;
}

static bool has_fetched(const struct op *atomic)
{
	return atomic->state == OP_DONE && atomic->flags & FI_READ;
}

void atomic_verify(const struct op *atomic)
{
	const struct actor *host = oracle.has_forgery ? NULL : find_host(atomic);

	op_check(atomic, host || atomic->state != OP_DONE || oracle.has_forgery,
		 "completed, and was never applied");
	if (!host)
		return;
	op_check_reached(atomic, host);
	op_check(atomic, !has_fetched(atomic) || !atomic->fetched[atomic->slot],
		 "fetches its own sum");
	for (const struct op *first = atomic->earlier; first; first = first->earlier) {
		if (first->kind != OP_ATOMIC || !host->atomic_slots[first->slot])
			continue;
		op_check(atomic,
			 (!has_fetched(atomic) || atomic->fetched[first->slot] == 1) &&
				 (!has_fetched(first) || !first->fetched[atomic->slot]),
			 "overtakes atomic %u", first->id);
	}
}
