#include "proto/target.h"

#include "peer/connect.h"
#include "proto/answer.h"

enum fi_weft_cause weft_target_resolve(const struct weft_peer *peer, const struct weft_frame *frame,
				       uint64_t kind, struct iovec *iov)
{
	if (kind & ~peer->port->serves)
		return FI_WEFT_BAD_ACCESS;
	return weft_regions_resolve(&peer->hub->regions, frame->targets, frame->target_count,
				    kind & ~(FI_RMA | FI_ATOMIC), iov);
}

static struct weft_cq *weft_target_cq(const struct weft_port *port,
				      const struct weft_envelope *envelope)
{
	return envelope->flags & WEFT_FRAME_CQ_DATA ? port->outlets[WEFT_OUTLET_RECEIVE].cq : NULL;
}

bool weft_target_reserve(struct weft_port *port, const struct weft_envelope *envelope)
{
	struct weft_cq *cq = weft_target_cq(port, envelope);

	return !cq || weft_cq_reserve(cq);
}

void weft_target_unreserve(struct weft_port *port, const struct weft_envelope *envelope)
{
	struct weft_cq *cq = weft_target_cq(port, envelope);

	if (cq)
		weft_cq_unreserve(cq);
}

void weft_target_report(struct weft_peer *peer, const struct weft_envelope *envelope, uint64_t kind,
			size_t size)
{
	const struct weft_outlet *outlets = peer->port->outlets;
	enum weft_outlet_kind counted =
		kind & FI_REMOTE_READ ? WEFT_OUTLET_REMOTE_READ : WEFT_OUTLET_REMOTE_WRITE;
	const struct fi_cq_tagged_entry entry = { .flags = kind | FI_REMOTE_CQ_DATA,
						  .len = size,
						  .data = envelope->data };

	if (weft_target_cq(peer->port, envelope)) {
		weft_peer_announce(peer, &entry);
		/* The answer to this request tells the peer if that was the last that fits. */
		weft_port_review_cq(peer->port);
	}
	weft_counter_count(outlets[counted].counter, true);
}

static bool weft_target_uses(const struct weft_op *op, uint64_t key)
{
	for (size_t i = 0; i < op->target_count; i++) {
		if (op->targets[i].key == key)
			return true;
	}
	return false;
}

static struct weft_op *weft_target_find_user(const struct weft_hub *hub, uint64_t key)
{
	weft_list_each (node, &hub->served) {
		struct weft_op *op = weft_owner(node, struct weft_op, listed);

		if (weft_target_uses(op, key))
			return op;
	}
	return NULL;
}

bool weft_target_is_lent(const struct weft_hub *hub, uint64_t key)
{
	weft_list_each (node, &hub->served) {
		const struct weft_op *op = weft_owner(node, struct weft_op, listed);

		if (op->role == WEFT_ROLE_SOURCE && weft_target_uses(op, key))
			return true;
	}
	return false;
}

void weft_target_revoke(struct weft_hub *hub, uint64_t key)
{
	struct weft_op *op;

	while ((op = weft_target_find_user(hub, key))) {
		/* Closing a core's region does not stop a read of it; closing the link does. */
		if (weft_op_is_exposed(op))
			weft_connect_drop(op->peer);
		else
			weft_answer_with(op, FI_WEFT_BAD_KEY);
	}
}
