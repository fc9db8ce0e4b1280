#include "peer/op.h"

#include "util/iov.h"

struct weft_op *weft_op_open(struct weft_peer *peer)
{
	struct weft_op *op = weft_pool_get(&peer->worker->ops);

	if (!op)
		return NULL;
	memset(op, 0, offsetof(struct weft_op, iov));
	op->peer = peer;
	weft_list_init(&op->node);
	weft_list_init(&op->listed);
	weft_list_append(&peer->ops, &op->member);
	peer->counters.pending_ops++;
	weft_peer_check_soon(peer);
	return op;
}

static void weft_op_report_transmission(struct weft_op *op, int cause)
{
	struct weft_peer *peer = op->peer;
	const struct weft_binding *binding = weft_op_binding(peer->endpoint, op->kind);
	const struct fi_cq_tagged_entry entry = { .op_context = op->owner, .flags = op->kind };
	bool dropped = cause > 0 && op->flags & WEFT_NO_CONTEXT && peer->departed;

	if (cause > 0 && !dropped)
		weft_binding_write_error(binding, &entry, FI_ADDR_NOTAVAIL, cause, &peer->route, 0);
	else if (!cause && op->flags & FI_COMPLETION)
		weft_binding_write(binding, &entry, FI_ADDR_NOTAVAIL);
	else
		weft_cq_unreserve(binding->cq);
	if (cause != WEFT_DISCARDED)
		weft_counter_count(binding->counter, !cause);
}

struct weft_op *weft_op_accept(struct weft_peer *peer, const struct weft_tx_request *request,
			       uint64_t kind)
{
	struct weft_cq *cq = weft_op_binding(peer->endpoint, kind)->cq;
	struct weft_op *op;

	if (!weft_cq_reserve(cq))
		return NULL;
	op = weft_op_open(peer);
	if (!op) {
		weft_cq_unreserve(cq);
		return NULL;
	}
	op->report = weft_op_report_transmission;
	op->owner = request->context;
	op->addr = request->addr;
	if (!(request->flags & WEFT_NO_CONTEXT))
		weft_op_set_context(op, request->context);
	op->flags = request->flags;
	op->kind = kind;
	op->envelope = request->envelope;
	weft_op_set_memory(op, request->iov, request->count, request->size);
	return op;
}

void weft_op_set_memory(struct weft_op *op, const struct iovec *iov, size_t count, size_t size)
{
	for (size_t i = 0; i < count; i++)
		op->iov[i] = iov[i];
	op->count = weft_iov_trim(op->iov, count, size);
	op->size = size;
}

bool weft_op_reserve_copy(struct weft_op *op, size_t size)
{
	if (!size)
		return true;
	op->copy = weft_heap_get(&op->peer->worker->heap, size);
	op->copy_size = op->copy ? size : 0;
	return op->copy;
}

bool weft_op_assign_id(struct weft_op *op)
{
	if (op->id)
		return true;
	op->id = weft_idmap_add(&op->peer->endpoint->ids, op);
	if (!op->id)
		return weft_peer_defer(op->peer, FI_WEFT_NO_MEMORY);
	op->peer->counters.wire_ids++;
	return true;
}

struct weft_op *weft_op_find(const struct weft_peer *peer, uint64_t id)
{
	struct weft_op *op = weft_idmap_find(&peer->endpoint->ids, id);

	return op && op->peer == peer && op->role != WEFT_ROLE_NONE ? op : NULL;
}

void weft_op_schedule(struct weft_op *op, enum weft_pending_queue queue,
		      bool (*step)(struct weft_op *op))
{
	op->step = step;
	weft_list_move(&op->peer->queues[queue], &op->node);
	weft_peer_ready(op->peer);
}

/* sign is 1, or -1 to take the operation out of the accounts. */
static void weft_op_account(const struct weft_op *op, size_t sign)
{
	struct weft_peer *peer = op->peer;

	if (op->phase == WEFT_PHASE_STARTED) {
		peer->started += sign;
		peer->requested += sign * op->requested;
		if (op->bulk)
			*(op->kind & FI_READ ? &peer->bulk_reads : &peer->bulk_writes) += sign;
	} else if (op->phase != WEFT_PHASE_OTHER) {
		peer->queued += sign;
		peer->copied += sign * op->copy_size;
		if (op->phase == WEFT_PHASE_WITHHELD)
			peer->withheld_count += sign;
	}
}

void weft_op_enter(struct weft_op *op, enum weft_phase phase)
{
	weft_op_account(op, (size_t)-1);
	op->phase = phase;
	weft_op_account(op, 1);
}

bool weft_op_register(struct weft_op *op, uint64_t access, struct weft_range *ranges)
{
	for (size_t i = 0; i < op->count; i++) {
		struct weft_range unused;

		op->mrs[i] = op->peer->transport->ops->register_memory(
			op->peer->transport, &op->iov[i], access, ranges ? &ranges[i] : &unused);
		if (!op->mrs[i]) {
			weft_op_deregister(op);
			return false;
		}
		op->mr_count++;
	}
	return true;
}

void weft_op_deregister(struct weft_op *op)
{
	while (op->mr_count)
		op->peer->transport->ops->deregister_memory(op->mrs[--op->mr_count]);
}

bool weft_op_is_exposed(const struct weft_op *op)
{
	if (op->role == WEFT_ROLE_SOURCE)
		return op->mr_count;
	return op->role == WEFT_ROLE_SINK && op->asked > op->done;
}

static uint64_t weft_op_context_hash(const void *context)
{
	return weft_hash_mix(0, (uintptr_t)context);
}

struct weft_op *weft_op_find_context(struct weft_endpoint *endpoint, const void *context)
{
	struct weft_list *unhashed;

	while ((unhashed = weft_list_pop(&endpoint->unhashed))) {
		struct weft_op *op = weft_owner(unhashed, struct weft_op, listed);

		op->hashed = true;
		weft_hash_insert(&endpoint->by_context, &op->by_context,
				 weft_op_context_hash(op->context));
	}
	weft_hash_each (node, &endpoint->by_context, weft_op_context_hash(context)) {
		struct weft_op *op = weft_owner(node, struct weft_op, by_context);

		if (op->context == context)
			return op;
	}
	return NULL;
}

void weft_op_unlist(struct weft_op *op)
{
	weft_list_remove(&op->listed);
	if (weft_unlikely(op->hashed))
		weft_hash_remove(&op->peer->endpoint->by_context, &op->by_context);
	op->hashed = false;
}

void weft_op_move(struct weft_op *op, struct weft_peer *peer)
{
	struct weft_peer *former = op->peer;

	weft_op_enter(op, WEFT_PHASE_OTHER);
	former->counters.pending_ops--;
	former->counters.wire_ids -= op->id != 0;
	weft_peer_check_soon(former);
	op->peer = peer;
	peer->counters.pending_ops++;
	peer->counters.wire_ids += op->id != 0;
	weft_list_move(&peer->ops, &op->member);
	weft_op_enter(op, WEFT_PHASE_QUEUED);
	weft_op_schedule(op, WEFT_PENDING_TX, op->step);
	weft_peer_check_soon(peer);
}

void weft_op_detach(struct weft_op *op)
{
	weft_op_unlist(op);
	if (op->report)
		op->report(op, WEFT_DISCARDED);
	op->report = NULL;
}

void weft_op_complete(struct weft_op *op, int cause)
{
	struct weft_peer *peer = op->peer;
	void (*report)(struct weft_op *, int) = op->report;

	weft_op_enter(op, WEFT_PHASE_OTHER);
	weft_op_park(op);
	weft_op_unlist(op);
	weft_op_deregister(op);
	if (op->id) {
		weft_idmap_remove(&peer->endpoint->ids, op->id);
		peer->counters.wire_ids--;
	}
	op->id = 0;
	op->role = WEFT_ROLE_NONE;
	op->lost = NULL;
	op->report = NULL;
	if (report)
		report(op, cause);
	weft_peer_unblock(peer);
}

void weft_op_end(struct weft_op *op, int cause)
{
	struct weft_peer *peer = op->peer;

	weft_op_complete(op, cause);
	if (op->copy)
		weft_heap_put(&peer->worker->heap, op->copy, op->copy_size);
	weft_list_cut(&op->member);
	peer->counters.pending_ops--;
	weft_peer_check_soon(peer);
	weft_pool_put(&peer->worker->ops, op);
}
