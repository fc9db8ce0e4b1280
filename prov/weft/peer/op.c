#include "peer/op.h"

#include <inttypes.h>

#include "peer/alias.h"
#include "peer/lease.h"
#include "peer/registration.h"
#include "peer/trace.h"
#include "peer/user_memory.h"

struct weft_op *weft_op_open(struct weft_peer *peer)
{
	struct weft_op *op = weft_peer_warm(peer) ? weft_pool_get(&peer->worker->ops) : NULL;

	if (!op)
		return NULL;
	memset(op, 0, offsetof(struct weft_op, targets.ranges));
	op->peer = peer;
	op->stamp = weft_worker_stamp(peer->worker);
	weft_list_init(&op->node);
	weft_list_init(&op->listed);
	weft_list_append(&peer->hot->ops, &op->member);
	peer->counters.pending_ops++;
	weft_peer_check_soon(peer);
	return op;
}

struct weft_op *weft_op_open_with_copy(struct weft_peer *peer, size_t size)
{
	struct weft_op *op = weft_op_open(peer);

	if (!op || weft_op_reserve_copy(op, size))
		return op;
	weft_op_end(op, 0);
	return NULL;
}

static void weft_op_report_transmission(struct weft_op *op, int cause)
{
	struct weft_peer *peer = op->peer;
	const struct weft_binding *binding = weft_op_binding(peer->endpoint, op->kind);
	const struct fi_cq_tagged_entry entry = { .op_context = op->owner, .flags = op->kind };
	bool dropped = cause > 0 && op->flags & WEFT_NO_CONTEXT && peer->fate.departed;

	if (cause > 0 && !dropped)
		weft_binding_write_error(binding, &entry, FI_ADDR_NOTAVAIL, cause,
					 weft_alias_shown(peer), 0);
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
	op->kind = (uint32_t)kind;
	op->envelope = request->envelope;
	weft_op_set_memory(op, request->iov, request->desc, request->count, request->size);
	weft_trace(peer,
		   "op %p is accepted: kind %#" PRIx64 ", %zu bytes, tag %#" PRIx64 ", context %p",
		   (void *)op, kind, op->size, op->envelope.tag, request->context);
	return op;
}

void weft_op_set_memory(struct weft_op *op, const struct iovec *iov, void *const *desc,
			size_t count, size_t size)
{
	for (size_t i = 0; i < count; i++) {
		op->iov[i] = iov[i];
		op->desc[i] = desc ? desc[i] : NULL;
	}
	op->count = (uint8_t)weft_iov_trim(op->iov, op->desc, count, size);
	op->size = size;
	if (weft_unlikely(op->peer->endpoint->uses_gpus))
		op->on_gpu = weft_user_is_on_gpu(op->peer->endpoint, op->iov, op->count);
}

void weft_op_set_part(struct weft_op *op, const struct weft_op *whole, size_t offset, size_t size)
{
	size_t first = 0;

	for (; offset >= whole->iov[first].iov_len; first++)
		offset -= whole->iov[first].iov_len;
	weft_op_set_memory(op, whole->iov + first, whole->desc + first, whole->count - first,
			   offset + size);
	op->iov[0] = weft_iov_at(op->iov, offset);
	op->size = size;
}

bool weft_op_reserve_copy(struct weft_op *op, size_t size)
{
	if (!size)
		return true;
	op->copy = weft_heap_get(&op->peer->worker->heap, size);
	op->copy_size = op->copy ? (uint32_t)size : 0;
	return op->copy;
}

void weft_op_free_copy(struct weft_op *op)
{
	if (op->is_staged)
		weft_stage_put(op->copy);
	else if (op->copy)
		weft_heap_put(&op->peer->worker->heap, op->copy, op->copy_size);
}

enum weft_blocker weft_op_assign_id(struct weft_op *op)
{
	if (op->id)
		return WEFT_NOT_BLOCKED;
	op->id = weft_idmap_add(&op->peer->endpoint->ids, op);
	if (!op->id)
		return weft_peer_lacks_memory(op->peer, FI_WEFT_NO_MEMORY);
	op->peer->hot->wire_ids++;
	return WEFT_NOT_BLOCKED;
}

struct weft_op *weft_op_find(const struct weft_peer *peer, uint64_t id)
{
	struct weft_op *op = weft_idmap_find(&peer->endpoint->ids, id);

	if (!op || op->peer != peer)
		return NULL;
	return op->role != WEFT_ROLE_NONE && op->role != WEFT_ROLE_NATIVE ? op : NULL;
}

void weft_op_schedule(struct weft_op *op, enum weft_pending_queue queue, weft_step *step)
{
	op->step = step;
	weft_list_move(&op->peer->hot->queues[queue], &op->node);
	weft_peer_ready(op->peer);
}

/* sign is 1, or -1 to take the operation out of the load. */
static void weft_op_account(const struct weft_op *op, int sign)
{
	struct weft_tx_load *load = &op->peer->hot->load;

	if (op->phase == WEFT_PHASE_STARTED) {
		load->started += sign;
		load->requested += sign * op->requested;
		if (op->bulk)
			*(op->kind & FI_READ ? &load->bulk_reads : &load->bulk_writes) += sign;
	} else if (op->phase != WEFT_PHASE_OTHER) {
		load->queued += sign;
		load->copied += (size_t)sign * op->copy_size;
		if (op->phase == WEFT_PHASE_WITHHELD)
			load->withheld += sign;
	}
}

void weft_op_enter(struct weft_op *op, enum weft_phase phase)
{
	weft_op_account(op, -1);
	op->phase = phase;
	weft_op_account(op, 1);
}

static bool weft_op_is_itself_exposed(const struct weft_op *op)
{
	if (op->role == WEFT_ROLE_SOURCE)
		return weft_registration_count(op);
	if (op->role == WEFT_ROLE_NATIVE)
		return weft_op_is_on_device(op) && !op->is_staged;
	return op->role == WEFT_ROLE_SINK &&
	       (op->sink.chunks.count || (op->stripe && op->stripe->chunks.in_flight));
}

bool weft_op_is_exposed(const struct weft_op *op)
{
	if (weft_likely(!op->in_pipeline) || op->is_segment)
		return weft_op_is_itself_exposed(op);
	weft_list_each (node, &op->pipeline->segments) {
		const struct weft_op *segment = weft_owner(node, struct weft_op, listed);

		if (segment->owner == op && weft_op_is_itself_exposed(segment))
			return true;
	}
	return false;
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

	weft_assert(weft_op_is_waiting(op) && weft_peer_is_hot(peer));
	weft_trace(peer, "op %p moves here from another address", (void *)op);
	/* The other peer may use another transport. */
	weft_registration_release(op);
	weft_op_enter(op, WEFT_PHASE_OTHER);
	former->counters.pending_ops--;
	former->hot->wire_ids -= op->id != 0;
	weft_peer_check_soon(former);
	weft_peer_wake(former, WEFT_AWAITS_ANYTHING);
	op->peer = peer;
	peer->counters.pending_ops++;
	peer->hot->wire_ids += op->id != 0;
	weft_list_move(&peer->hot->ops, &op->member);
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
	/* If this op was in a queue, the op behind it may be able to run at once. */
	unsigned events = weft_list_empty(&op->node) ? WEFT_AWAITS_OP | WEFT_AWAITS_MEMORY
						     : WEFT_AWAITS_ANYTHING;

	if (report)
		weft_trace(peer, "op %p completes: %s", (void *)op, weft_trace_outcome(cause));
	weft_op_enter(op, WEFT_PHASE_OTHER);
	weft_op_park(op);
	weft_op_unlist(op);
	weft_registration_release(op);
	if (weft_unlikely(op->in_pipeline))
		op->pipeline->leave(op);
	if (op->id) {
		weft_idmap_remove(&peer->endpoint->ids, op->id);
		peer->hot->wire_ids--;
	}
	if (op->role == WEFT_ROLE_NATIVE)
		weft_lease_put(peer, op->native.lease);
	op->id = 0;
	op->role = WEFT_ROLE_NONE;
	op->lost = NULL;
	op->report = NULL;
	if (report)
		report(op, cause);
	weft_peer_wake(peer, events);
}

void weft_op_end(struct weft_op *op, int cause)
{
	struct weft_peer *peer = op->peer;

	weft_assert(!weft_op_is_exposed(op) || op->role == WEFT_ROLE_SOURCE);
	weft_assert(!weft_op_is_on_device(op));
	weft_op_complete(op, cause);
	weft_op_free_copy(op);
	weft_list_cut(&op->member);
	peer->counters.pending_ops--;
	weft_peer_check_soon(peer);
	weft_pool_put(&peer->worker->ops, op);
}
