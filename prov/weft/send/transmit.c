#include "send/transmit.h"

#include "peer/alias.h"
#include "peer/tx_queue.h"
#include "peer/user_memory.h"
#include "progress/progress.h"
#include "protocol/eager.h"
#include "protocol/rma.h"

/*
 * Makes progress, and returns whether the peer's pending queue has room now. Room that came from
 * losing the peer does not count, because this call was meant for the process that was lost.
 */
static bool weft_transmit_make_room(struct weft_endpoint *endpoint, struct weft_peer *peer,
				    fi_addr_t addr, bool message)
{
	uint32_t sessions = peer->fate.session_epoch, links = peer->link_epoch;

	weft_peer_get(peer);
	weft_progress(endpoint->worker);
	weft_peer_put(peer);
	return peer->fate.session_epoch == sessions && peer->link_epoch == links &&
	       weft_endpoint_slot(endpoint, addr)->holder == peer &&
	       !weft_tx_queue_is_full(peer, message);
}

/* Checks the endpoint and the peer's pending queue, and makes the op. Returns as fi_send. */
static int weft_transmit_accept(struct weft_endpoint *endpoint,
				const struct weft_tx_request *request, uint64_t kind,
				struct weft_op **op)
{
	struct weft_peer *peer;
	int ret;

	if (endpoint->state != WEFT_ENDPOINT_ENABLED)
		return -FI_EOPBADSTATE;
	if (!weft_op_binding(endpoint, kind)->cq)
		return -FI_ENOCQ;
	ret = weft_endpoint_resolve(endpoint, request->addr, &peer);
	if (ret)
		return ret;
	peer = weft_alias_resolve(peer);
	if (weft_tx_queue_is_full(peer, kind & FI_SEND) &&
	    !weft_transmit_make_room(endpoint, peer, request->addr, kind & FI_SEND))
		return -FI_EAGAIN;
	*op = weft_op_accept(peer, request, kind);
	return *op ? 0 : -FI_ENOMEM;
}

/*
 * Eager or rendezvous is chosen when the op starts: only then are the peer's limits and credit
 * known.
 */
static enum weft_blocker weft_transmit_message_step(struct weft_op *op)
{
	bool may_go_whole = weft_eager_suits(op);

	if (may_go_whole && !weft_rendezvous_is_quicker(op->peer, op->size, op->flags))
		return weft_eager_step(op);
	return weft_rendezvous_step(op, may_go_whole);
}

/* With FI_HMEM, a message in host memory can still go without an op. Returns whether it has. */
static __attribute__((noinline)) bool weft_transmit_from_host(struct weft_endpoint *endpoint,
							      struct weft_tx_request request)
{
	struct weft_peer *peer;

	request.flags &= ~WEFT_MAY_BE_ON_GPU;
	peer = weft_transmit_clear_peer(endpoint, &request);
	return peer && !weft_user_is_on_gpu(endpoint, request.iov, request.count) &&
	       weft_transmit_at_once(endpoint, peer, &request,
				     request.size > peer->hot->coalescer.short_limit);
}

__attribute__((noinline)) int weft_transmit_message_slowly(struct weft_endpoint *endpoint,
							   const struct weft_tx_request *request)
{
	struct weft_peer *peer = weft_transmit_clear_peer(endpoint, request);
	struct weft_op *op;
	int ret;

	if (peer && weft_transmit_at_once(endpoint, peer, request, true))
		return 0;
	if (weft_unlikely(request->flags & WEFT_MAY_BE_ON_GPU) &&
	    weft_transmit_from_host(endpoint, *request))
		return 0;
	weft_worker_defer_thread_cancel(endpoint->worker);
	ret = weft_transmit_accept(endpoint, request,
				   weft_transmit_message_kind(&request->envelope), &op);
	if (ret)
		return weft_endpoint_refuse(endpoint, ret, request->flags & FI_COMPLETION);
	op->step = weft_transmit_message_step;
	return weft_tx_queue_submit(op);
}

bool weft_targets_fit(struct weft_targets *targets, size_t size)
{
	for (size_t i = 0; i < targets->count; i++) {
		targets->ranges[i].size = weft_min(targets->ranges[i].size, size);
		size -= targets->ranges[i].size;
		if (!size)
			targets->count = i + 1;
	}
	return !size;
}

static int weft_transmit_to_targets(struct weft_op *op, const struct weft_targets *targets)
{
	op->targets.count = targets->count;
	memcpy(op->targets.ranges, targets->ranges, targets->count * sizeof(targets->ranges[0]));
	return weft_tx_queue_submit(op);
}

int weft_transmit_rma(struct weft_endpoint *endpoint, const struct weft_tx_request *request,
		      uint64_t kind, const struct weft_targets *targets)
{
	struct weft_op *op;
	int ret = weft_transmit_accept(endpoint, request, FI_RMA | kind, &op);

	if (ret)
		return weft_endpoint_refuse(endpoint, ret, request->flags & FI_COMPLETION);
	op->step = weft_rma_step;
	return weft_transmit_to_targets(op, targets);
}

int weft_transmit_atomic(struct weft_endpoint *endpoint, const struct weft_tx_request *request,
			 const struct weft_atomic *atomic, const struct weft_targets *targets)
{
	uint64_t kind = FI_ATOMIC | (atomic->form == WEFT_ATOMIC_PLAIN ? FI_WRITE : FI_READ);
	struct weft_op *op;
	int ret = weft_transmit_accept(endpoint, request, kind, &op);

	if (ret)
		return weft_endpoint_refuse(endpoint, ret, request->flags & FI_COMPLETION);
	ret = weft_atomic_prepare(op, atomic);
	if (!ret)
		return weft_transmit_to_targets(op, targets);
	weft_op_end(op, WEFT_DISCARDED);
	return -weft_cause_error(ret);
}
