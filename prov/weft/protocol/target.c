#include "protocol/target.h"

#include "peer/connect.h"
#include "protocol/answer.h"

enum fi_weft_cause weft_target_resolve(const struct weft_peer *peer, const struct weft_frame *frame,
				       uint64_t kind, struct weft_resolved *memory)
{
	if (kind & ~peer->endpoint->serves)
		return FI_WEFT_BAD_ACCESS;
	return weft_regions_resolve(&peer->worker->domain->regions, frame->targets,
				    frame->target_count, kind & ~(FI_RMA | FI_ATOMIC), memory);
}

static struct weft_cq *weft_target_cq(const struct weft_endpoint *endpoint,
				      const struct weft_envelope *envelope)
{
	return envelope->flags & WEFT_FRAME_CQ_DATA ? endpoint->bindings[WEFT_BINDING_RECEIVE].cq
						    : NULL;
}

bool weft_target_reserve(struct weft_endpoint *endpoint, const struct weft_envelope *envelope)
{
	struct weft_cq *cq = weft_target_cq(endpoint, envelope);

	return !cq || weft_cq_reserve(cq);
}

void weft_target_unreserve(struct weft_endpoint *endpoint, const struct weft_envelope *envelope)
{
	struct weft_cq *cq = weft_target_cq(endpoint, envelope);

	if (cq)
		weft_cq_unreserve(cq);
}

void weft_target_report(struct weft_peer *peer, const struct weft_envelope *envelope, uint64_t kind,
			size_t size)
{
	const struct weft_binding *bindings = peer->endpoint->bindings;
	enum weft_binding_kind counted =
		kind & FI_REMOTE_READ ? WEFT_BINDING_REMOTE_READ : WEFT_BINDING_REMOTE_WRITE;
	const struct fi_cq_tagged_entry entry = { .flags = kind | FI_REMOTE_CQ_DATA,
						  .len = size,
						  .data = envelope->data };

	if (weft_target_cq(peer->endpoint, envelope)) {
		weft_peer_announce(peer, &entry);
		/* Update cq_full now, so that the packet with this request's DONE carries it. */
		weft_endpoint_review_cq(peer->endpoint);
	}
	weft_counter_count(bindings[counted].counter, true);
}

static bool weft_target_uses(const struct weft_op *op, uint64_t key)
{
	for (size_t i = 0; i < op->targets.count; i++) {
		if (op->targets.ranges[i].key == key)
			return true;
	}
	return false;
}

static struct weft_op *weft_target_find_user(const struct weft_worker *worker, uint64_t key)
{
	weft_list_each (node, &worker->served) {
		struct weft_op *op = weft_owner(node, struct weft_op, listed);

		if (weft_target_uses(op, key))
			return op;
	}
	return NULL;
}

bool weft_target_is_exposed(const struct weft_worker *worker, uint64_t key)
{
	weft_list_each (node, &worker->served) {
		const struct weft_op *op = weft_owner(node, struct weft_op, listed);

		if (op->role == WEFT_ROLE_SOURCE && weft_target_uses(op, key))
			return true;
	}
	return false;
}

void weft_target_revoke(struct weft_worker *worker, uint64_t key)
{
	struct weft_op *op;

	while ((op = weft_target_find_user(worker, key))) {
		/* Deregistering does not stop a read that has begun; closing the link does. */
		if (weft_op_is_exposed(op))
			weft_connect_drop(op->peer);
		else
			weft_answer_with(op, FI_WEFT_BAD_KEY);
	}
}
