#include "peer/tx_queue.h"

#include "peer/coalesce.h"
#include "peer/connect.h"
#include "peer/lease.h"
#include "peer/registration.h"
#include "peer/user_memory.h"

/* Bounds the application data that one peer's queued operations may have copied. */
#define WEFT_COPIED_MAX ((size_t)8 << 20)
/* Bounds the answers that a peer may have to keep for us. */
#define WEFT_REQUESTED_MAX ((size_t)2 << 20)

bool weft_tx_queue_is_full(const struct weft_peer *peer, bool message)
{
	/* Sends that wait for credit take no room from RMA and atomics. */
	if (!message && peer->hot->load.withheld)
		return peer->hot->load.queued - peer->hot->load.withheld >=
		       peer->endpoint->queue_limit;
	return peer->hot->load.queued >= peer->endpoint->queue_limit ||
	       peer->hot->load.copied >= WEFT_COPIED_MAX;
}

/* The FI_ORDER_* bits that keep an operation of this kind behind a read, or else behind a write. */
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

/* The FI_ORDER_* bits that keep it behind a send. Sends need none: they are withheld in order. */
static uint64_t weft_orders_after_send(uint64_t kind)
{
	if (kind & FI_SEND)
		return 0;
	if (kind & FI_READ)
		return kind & FI_ATOMIC ? FI_ORDER_RAS | FI_ORDER_WAS : FI_ORDER_RAS;
	return FI_ORDER_WAS;
}

/* Whether a send has completed that the peer may not have taken in yet. */
static bool weft_tx_queue_has_unacked_send(const struct weft_stream *stream)
{
	const struct weft_packet *packet = stream->oldest;

	while (packet && !packet->completed)
		packet = packet->next;
	return packet || (stream->open && stream->open->completed);
}

/* Whether the peer has yet to acknowledge such a send that came before a fence. */
static bool weft_tx_queue_is_fenced(const struct weft_hot *hot)
{
	const struct weft_stream *stream = &hot->stream;

	return hot->fence - stream->acked - 1 <= stream->next_sequence - stream->acked &&
	       weft_tx_queue_has_unacked_send(stream);
}

struct weft_lease *weft_tx_queue_find_lease(const struct weft_op *op)
{
	const struct weft_hot *hot = op->peer->hot;
	struct weft_lease *lease = weft_leases_of(op->peer) ? weft_lease_find_for(op) : NULL;
	uint64_t order = op->peer->endpoint->order, after_send = weft_orders_after_send(op->kind);

	if (!lease || weft_tx_queue_is_fenced(hot))
		return NULL;
	if (hot->load.started > weft_leases_of(op->peer)->users &&
	    order & (after_send | weft_orders_after(op->kind, true) |
		     weft_orders_after(op->kind, false)))
		return NULL;
	if ((op->flags & FI_FENCE || order & after_send) &&
	    weft_tx_queue_has_unacked_send(&hot->stream))
		return NULL;
	return lease;
}

/*
 * Whether an operation must wait for a long or native one that it is ordered after. A device keeps
 * the order of what is posted to it, except that a write may overtake a read.
 */
static bool weft_tx_queue_follows_bulk(const struct weft_op *op)
{
	const struct weft_tx_load *load = &op->peer->hot->load;
	uint64_t order = op->peer->endpoint->order;
	bool after_read = load->bulk_reads && order & weft_orders_after(op->kind, true);
	bool after_write = load->bulk_writes && order & weft_orders_after(op->kind, false);

	if (!after_read && !after_write)
		return false;
	return (after_read && op->kind & FI_WRITE) || !weft_tx_queue_find_lease(op);
}

bool weft_tx_queue_orders_rma(const struct weft_endpoint *endpoint)
{
	return endpoint->order &
	       (weft_orders_after(FI_READ, true) | weft_orders_after(FI_READ, false) |
		weft_orders_after(FI_WRITE, false));
}

/*
 * What keeps an operation from starting, apart from a send's own need for credit. Frames take
 * effect in order, so only a long transfer, a native operation or a withheld send could be
 * overtaken.
 */
static enum weft_blocker weft_tx_queue_blocker(const struct weft_op *op)
{
	const struct weft_endpoint *endpoint = op->peer->endpoint;
	const struct weft_hot *hot = op->peer->hot;
	const struct weft_tx_load *load = &hot->load;

	if (hot->stream.peer_credit == WEFT_CREDIT_UNHEARD || hot->terms.settings_due)
		return WEFT_AWAITS_CREDIT;
	if (hot->stream.peer_cq_full && !(op->kind & FI_SEND) &&
	    op->envelope.flags & WEFT_FRAME_CQ_DATA && endpoint->state != WEFT_ENDPOINT_CLOSING)
		return WEFT_AWAITS_CREDIT;
	/* What has started or been withheld since a reissued operation first started is younger. */
	if (!op->reissued && op->flags & FI_FENCE && (load->started || load->withheld))
		return WEFT_AWAITS_OP;
	if (!op->reissued && load->withheld && endpoint->order & weft_orders_after_send(op->kind))
		return WEFT_AWAITS_OP;
	if (weft_tx_queue_follows_bulk(op))
		return WEFT_AWAITS_OP;
	return op->kind & FI_SEND || load->requested < WEFT_REQUESTED_MAX ? WEFT_NOT_BLOCKED
									  : WEFT_AWAITS_OP;
}

bool weft_tx_queue_needs_link(const struct weft_peer *peer)
{
	const struct weft_list *queue = &peer->hot->queues[WEFT_PENDING_TX];

	return peer->hot->load.withheld ||
	       (!weft_list_empty(queue) &&
		weft_tx_queue_blocker(weft_owner(queue->next, struct weft_op, node)) !=
			WEFT_AWAITS_OP);
}

static bool weft_tx_queue_lacks_credit(const struct weft_peer *peer)
{
	return peer->hot->stream.peer_credit == WEFT_CREDIT_NONE &&
	       peer->endpoint->state != WEFT_ENDPOINT_CLOSING;
}

static void weft_tx_queue_restore(struct weft_peer *peer)
{
	weft_list_each (node, &peer->hot->withheld)
		weft_op_enter(weft_owner(node, struct weft_op, node), WEFT_PHASE_QUEUED);
	weft_list_splice(peer->hot->queues[WEFT_PENDING_TX].next, &peer->hot->withheld);
}

static enum weft_blocker weft_tx_queue_start(struct weft_op *op)
{
	struct weft_hot *hot = op->peer->hot;

	if (op->flags & FI_FENCE)
		hot->fence = hot->stream.next_sequence + (hot->stream.open != NULL);
	return op->step(op);
}

bool weft_tx_queue_step(struct weft_peer *peer)
{
	struct weft_list *queue = &peer->hot->queues[WEFT_PENDING_TX];
	enum weft_blocker blocker;
	struct weft_op *op;

	if (peer->hot->load.withheld && weft_tx_queue_lacks_credit(peer))
		weft_peer_block(peer, WEFT_AWAITS_CREDIT);
	else if (peer->hot->load.withheld)
		weft_tx_queue_restore(peer);
	if (weft_list_empty(queue))
		return false;
	op = weft_owner(queue->next, struct weft_op, node);
	if (weft_fate_take_gap(&peer->fate)) {
		weft_peer_rare_counters(peer)->failed_ops++;
		weft_op_end(op, FI_WEFT_GAP);
		return true;
	}
	blocker = weft_tx_queue_blocker(op);
	if (!blocker && op->kind & FI_SEND && weft_tx_queue_lacks_credit(peer)) {
		weft_peer_rare_counters(peer)->credit_stalls++;
		weft_op_enter(op, WEFT_PHASE_WITHHELD);
		weft_list_move(&peer->hot->withheld, &op->node);
	} else if (!blocker) {
		blocker = weft_tx_queue_start(op);
	}
	weft_peer_block(peer, blocker);
	return !blocker;
}

bool weft_tx_queue_needs_copy(const struct weft_op *op)
{
	if (op->kind & FI_READ)
		return false;
	return op->flags & FI_INJECT ||
	       (!(op->flags & FI_COMPLETION) && op->size <= WEFT_INJECT_SIZE);
}

bool weft_tx_queue_outlives_close(const struct weft_op *op)
{
	return (weft_op_is_waiting(op) || op->role == WEFT_ROLE_NATIVE) &&
	       weft_tx_queue_needs_copy(op);
}

/* Moves the op's data to a copy of its own. Returns a cause. */
static int weft_tx_queue_copy(struct weft_op *op)
{
	int cause;

	if (op->copy || !op->size)
		return 0;
	if (!weft_op_reserve_copy(op, op->size))
		return FI_WEFT_NO_MEMORY;
	cause = weft_user_gather(op->peer->endpoint, op->copy, op->iov, 0, op->size);
	weft_registration_release(op);
	weft_op_set_memory(op, &(struct iovec){ op->copy, op->size }, NULL, 1, op->size);
	return cause;
}

/*
 * Whether the op's data is on a GPU, and may be sent whole. Fetching it from there can fail, which
 * the steps that write frames could not bear.
 */
static bool weft_tx_queue_must_fetch(const struct weft_op *op)
{
	return weft_unlikely(op->on_gpu) && !(op->kind & FI_READ) &&
	       op->size <= weft_max(op->peer->transport->limits.eager_limit, WEFT_INJECT_SIZE);
}

/*
 * Starts an op within the application's call, where its frame may be corked to share a packet with
 * the next call's. No other op may be queued. Returns whether it started.
 */
static bool weft_tx_queue_start_now(struct weft_op *op)
{
	struct weft_peer *peer = op->peer;
	bool more = op->flags & FI_MORE;
	/* The coalescer predicts the next frame's size from this one, if it carries the data. */
	size_t size =
		op->size <= peer->hot->terms.eager_limit && !(op->kind & FI_READ) ? op->size : 0;

	if (peer->conn.state != WEFT_CONN_UP || peer->fate.gap_due ||
	    (op->kind & FI_SEND && weft_tx_queue_lacks_credit(peer)) || weft_tx_queue_blocker(op) ||
	    weft_tx_queue_start(op))
		return false;
	/* A native operation writes no frame. */
	if (peer->hot->stream.open)
		weft_coalesce_frame(peer, size, more);
	return true;
}

/*
 * Goes on with a call that has left the lock to register its memory. The scheduler would send each
 * such op's frame in a packet of its own, so it gets the op only if that cannot start now.
 */
static void weft_tx_queue_resume_call(struct weft_op *op)
{
	if (op->phase != WEFT_PHASE_QUEUED || op->peer->hot->load.queued > 1 ||
	    !weft_tx_queue_start_now(op))
		weft_peer_ready(op->peer);
}

int weft_tx_queue_submit(struct weft_op *op)
{
	struct weft_peer *peer = op->peer;
	/* An inject sent as an offer needs its data after the call, so it is copied and queued. */
	bool offered = op->flags & FI_INJECT && op->flags & FI_MATCH_COMPLETE;
	int cause = weft_tx_queue_must_fetch(op) ? weft_tx_queue_copy(op) : 0;

	if (!cause && !offered && !peer->hot->load.queued && weft_tx_queue_start_now(op))
		return 0;
	if (!cause && weft_tx_queue_needs_copy(op))
		cause = weft_tx_queue_copy(op);
	if (cause) {
		weft_op_end(op, WEFT_DISCARDED);
		return -weft_cause_error(cause);
	}
	weft_op_enter(op, WEFT_PHASE_QUEUED);
	weft_list_append(&peer->hot->queues[WEFT_PENDING_TX], &op->node);
	if (weft_registration_is_pending(op)) {
		op->registration->resume = weft_tx_queue_resume_call;
		weft_peer_block(peer, WEFT_AWAITS_REGISTRATION);
	} else if (peer->conn.state == WEFT_CONN_IDLE || peer->conn.state == WEFT_CONN_WAITING) {
		weft_worker_clock(peer->worker);
		weft_connect_review(peer);
	} else if (!peer->hot->blockers || peer->hot->queues[WEFT_PENDING_TX].next == &op->node) {
		weft_peer_ready(peer);
	}
	return 0;
}
