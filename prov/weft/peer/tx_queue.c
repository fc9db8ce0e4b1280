#include "peer/tx_queue.h"

#include "peer/coalesce.h"
#include "peer/connect.h"
#include "util/iov.h"

#define WEFT_COPIED_MAX ((size_t)8 << 20)
/* Bounds the answers that a peer may have to keep for us. */
#define WEFT_REQUESTED_MAX ((size_t)2 << 20)

bool weft_tx_queue_is_full(const struct weft_peer *peer, bool message)
{
	/* Sends that wait for credit take no room from RMA and atomics. */
	if (!message && peer->withheld_count)
		return peer->queued - peer->withheld_count >= peer->endpoint->queue_limit;
	return peer->queued >= peer->endpoint->queue_limit || peer->copied >= WEFT_COPIED_MAX;
}

/* The orders that keep an operation of this kind behind a read, or a write. */
static uint64_t weft_orders_after(uint64_t kind, bool read)
{
	uint64_t rma_read =
		read ? FI_ORDER_RAR | FI_ORDER_RMA_RAR : FI_ORDER_RAW | FI_ORDER_RMA_RAW;
	uint64_t rma_write =
		read ? FI_ORDER_WAR | FI_ORDER_RMA_WAR : FI_ORDER_WAW | FI_ORDER_RMA_WAW;

	if (kind & FI_SEND)
		return read ? FI_ORDER_SAR : FI_ORDER_SAW;
	if (kind & FI_ATOMIC)
		return read ? FI_ORDER_RAR | FI_ORDER_WAR : FI_ORDER_RAW | FI_ORDER_WAW;
	return kind & FI_READ ? rma_read : rma_write;
}

/* The orders that keep it behind a send. Sends are withheld in order, and need none. */
static uint64_t weft_orders_after_send(uint64_t kind)
{
	if (kind & FI_SEND)
		return 0;
	if (kind & FI_READ)
		return kind & FI_ATOMIC ? FI_ORDER_RAS | FI_ORDER_WAS : FI_ORDER_RAS;
	return FI_ORDER_WAS;
}

/* Frames take effect in order: only a bulk transfer or a withheld send can be overtaken. */
static bool weft_tx_queue_may_start(const struct weft_op *op)
{
	const struct weft_peer *peer = op->peer;
	uint64_t order = peer->endpoint->order;

	if (peer->stream.credit == WEFT_CREDIT_UNHEARD || peer->stream.settings_due)
		return false;
	if (peer->stream.cq_full && !(op->kind & FI_SEND) &&
	    op->envelope.flags & WEFT_FRAME_CQ_DATA &&
	    peer->endpoint->state != WEFT_ENDPOINT_CLOSING)
		return false;
	if (op->flags & FI_FENCE && (peer->started || peer->withheld_count))
		return false;
	if (peer->withheld_count && order & weft_orders_after_send(op->kind))
		return false;
	if (peer->bulk_reads && order & weft_orders_after(op->kind, true))
		return false;
	if (peer->bulk_writes && order & weft_orders_after(op->kind, false))
		return false;
	return op->kind & FI_SEND || peer->requested < WEFT_REQUESTED_MAX;
}

static bool weft_tx_queue_lacks_credit(const struct weft_peer *peer)
{
	return peer->stream.credit == WEFT_CREDIT_NONE &&
	       peer->endpoint->state != WEFT_ENDPOINT_CLOSING;
}

static void weft_tx_queue_restore(struct weft_peer *peer)
{
	weft_list_each (node, &peer->withheld)
		weft_op_enter(weft_owner(node, struct weft_op, node), WEFT_PHASE_QUEUED);
	weft_list_splice(peer->queues[WEFT_PENDING_TX].next, &peer->withheld);
}

bool weft_tx_queue_step(struct weft_peer *peer)
{
	struct weft_list *queue = &peer->queues[WEFT_PENDING_TX];
	struct weft_op *op;

	if (peer->withheld_count && !weft_tx_queue_lacks_credit(peer))
		weft_tx_queue_restore(peer);
	if (weft_list_empty(queue))
		return false;
	op = weft_owner(queue->next, struct weft_op, node);
	if (peer->gap_due) {
		peer->gap_due = false;
		weft_peer_rare_counters(peer)->failed_ops++;
		weft_op_end(op, FI_WEFT_GAP);
		return true;
	}
	if (!weft_tx_queue_may_start(op)) {
		peer->blocked = true;
		return false;
	}
	if (op->kind & FI_SEND && weft_tx_queue_lacks_credit(peer)) {
		weft_peer_rare_counters(peer)->credit_stalls++;
		weft_op_enter(op, WEFT_PHASE_WITHHELD);
		weft_list_move(&peer->withheld, &op->node);
		return true;
	}
	return op->step(op);
}

/* If nothing tells the application that a short send has gone, it may well close at once. */
static bool weft_tx_queue_needs_copy(const struct weft_op *op)
{
	if (op->kind & FI_READ)
		return false;
	return op->flags & FI_INJECT ||
	       (!(op->flags & FI_COMPLETION) && op->size <= WEFT_INJECT_SIZE);
}

bool weft_tx_queue_outlives_close(const struct weft_op *op)
{
	return weft_op_is_waiting(op) && weft_tx_queue_needs_copy(op);
}

static bool weft_tx_queue_copy(struct weft_op *op)
{
	if (op->copy || !op->size)
		return true;
	if (!weft_op_reserve_copy(op, op->size))
		return false;
	weft_iov_gather(op->copy, op->iov, 0, op->size);
	op->iov[0] = (struct iovec){ op->copy, op->size };
	op->count = 1;
	return true;
}

static bool weft_tx_queue_start_now(struct weft_op *op)
{
	struct weft_peer *peer = op->peer;
	bool more = op->flags & FI_MORE;
	/* Only a frame that carries the data says anything about the size of the next. */
	size_t size = op->size <= peer->eager_limit && !(op->kind & FI_READ) ? op->size : 0;

	if (peer->conn.state != WEFT_CONN_UP || peer->queued || peer->gap_due ||
	    (op->kind & FI_SEND && weft_tx_queue_lacks_credit(peer)) ||
	    !weft_tx_queue_may_start(op) || !op->step(op))
		return false;
	weft_coalesce_frame(peer, size, more);
	return true;
}

int weft_tx_queue_submit(struct weft_op *op)
{
	struct weft_peer *peer = op->peer;
	/* An offer outlasts the call even if it starts at once. */
	bool offered = op->flags & FI_INJECT && op->flags & FI_MATCH_COMPLETE;

	if (!offered && weft_tx_queue_start_now(op))
		return 0;
	if (weft_tx_queue_needs_copy(op) && !weft_tx_queue_copy(op)) {
		weft_op_end(op, WEFT_DISCARDED);
		return -FI_ENOMEM;
	}
	weft_op_enter(op, WEFT_PHASE_QUEUED);
	weft_list_append(&peer->queues[WEFT_PENDING_TX], &op->node);
	if (peer->conn.state == WEFT_CONN_IDLE || peer->conn.state == WEFT_CONN_WAITING) {
		weft_worker_clock(peer->worker);
		weft_connect_review(peer);
	} else if (!peer->blocked || peer->queues[WEFT_PENDING_TX].next == &op->node) {
		weft_peer_ready(peer);
	}
	return 0;
}
