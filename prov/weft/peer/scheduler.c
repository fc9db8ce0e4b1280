#include "peer/scheduler.h"

#include "peer/alias.h"
#include "peer/connect.h"
#include "peer/failover.h"
#include "peer/liveness.h"
#include "peer/negotiate.h"
#include "peer/output.h"
#include "peer/park.h"
#include "peer/tx_queue.h"

/* A peer is given up when a lack of memory has stopped its work for this long. */
#define WEFT_SHORTAGE_MAX (3 * WEFT_SECOND)

/* Has the first op of a queue take a step. Returns whether it did. */
static bool weft_scheduler_step(struct weft_peer *peer, enum weft_pending_queue queue)
{
	struct weft_list *list = &peer->hot->queues[queue];
	enum weft_blocker blocker;
	struct weft_op *op;

	if (weft_list_empty(list))
		return false;
	op = weft_owner(list->next, struct weft_op, node);
	blocker = op->step(op);
	weft_peer_block(peer, blocker);
	return !blocker;
}

/* Returns whether anything moved. */
static bool weft_scheduler_ops(struct weft_peer *peer)
{
	bool moved = false;

	for (;; moved = true) {
		bool tx, data;

		if (weft_scheduler_step(peer, WEFT_PENDING_ANSWERS) ||
		    weft_scheduler_step(peer, WEFT_PENDING_READS))
			continue;
		/* New operations and DATA take turns, so that neither takes the whole window. */
		tx = weft_tx_queue_step(peer);
		data = weft_scheduler_step(peer, WEFT_PENDING_DATA);
		if (!tx && !data)
			return moved;
	}
}

static void weft_scheduler_say_goodbye(struct weft_peer *peer)
{
	if (!peer->hot->said_goodbye)
		peer->hot->said_goodbye = weft_output_signal(peer, WEFT_PACKET_GOODBYE);
}

/*
 * Answers a goodbye. If we are closing too, closes the link once the transport has sent the answer.
 */
static void weft_scheduler_leave(struct weft_peer *peer)
{
	weft_scheduler_say_goodbye(peer);
	if (!peer->hot->said_goodbye || peer->endpoint->state != WEFT_ENDPOINT_CLOSING)
		return;
	if (peer->hot->link->sends)
		weft_peer_block(peer, WEFT_AWAITS_TIMER);
	else
		weft_connect_drop(peer);
}

/*
 * A closing endpoint ignores answers, so it discards the started operations that need one, and then
 * says goodbye.
 */
static void weft_scheduler_finish_closing(struct weft_peer *peer)
{
	weft_list_each_safe (node, &peer->hot->ops) {
		struct weft_op *op = weft_owner(node, struct weft_op, member);

		if (op->phase != WEFT_PHASE_STARTED || op->role == WEFT_ROLE_NATIVE)
			continue;
		weft_op_end(op, WEFT_DISCARDED);
		weft_peer_ready(peer);
	}
	if (!weft_peer_has_ops(peer) && !peer->hot->stream.unsent)
		weft_scheduler_say_goodbye(peer);
}

void weft_scheduler_run(struct weft_peer *peer)
{
	weft_worker_defer_thread_cancel(peer->worker);
	peer->hot->blockers = 0;
	peer->hot->shortage = 0;
	if (peer->conn.state == WEFT_CONN_LEAVING)
		weft_scheduler_leave(peer);
	if (peer->conn.state != WEFT_CONN_UP) {
		/* New work for a parked peer need not wait for the timer. */
		if (peer->conn.rest == WEFT_REST_PARKED)
			weft_connect_review(peer);
		return;
	}
	if (weft_unlikely(peer->hot->terms.settings_due))
		weft_negotiate(peer);
	if (weft_scheduler_ops(peer))
		peer->hot->short_since = 0;
	weft_output_flush(peer);
	if (weft_unlikely(peer->endpoint->state == WEFT_ENDPOINT_CLOSING))
		weft_scheduler_finish_closing(peer);
	if (weft_unlikely(peer->hot->probe_due))
		peer->hot->probe_due = !weft_output_signal(peer, WEFT_PACKET_ACK_NOW);
	else if (peer->hot->stream.ack_now)
		weft_output_signal(peer, 0);
	if (weft_unlikely(peer->hot->parking))
		weft_park_step(peer);
}

__attribute__((noinline)) void weft_scheduler_run_all(struct weft_worker *worker)
{
	struct weft_list *node;

	while ((node = weft_list_pop(&worker->ready)))
		weft_scheduler_run(weft_owner(node, struct weft_hot, ready)->peer);
	worker->runtime.deferred &= ~WEFT_DEFERRED_READY;
}

static bool weft_scheduler_is_starved(struct weft_peer *peer)
{
	if (!peer->hot->shortage)
		peer->hot->short_since = 0;
	else if (!peer->hot->short_since)
		peer->hot->short_since = peer->worker->now;
	return peer->hot->shortage &&
	       peer->worker->now - peer->hot->short_since >= WEFT_SHORTAGE_MAX;
}

/* FI_AV_REMOVE_CLEANUP: closes the link once it is idle. The session stays, so nothing is lost. */
static void weft_scheduler_hang_up(struct weft_peer *peer)
{
	struct weft_hot *hot = peer->hot;

	if (weft_alias_entry(peer)) {
		peer->hot->hang_up_by = 0;
		return;
	}
	if (weft_connect_is_pending(peer))
		return;
	if (peer->conn.state == WEFT_CONN_UP) {
		if (!hot->hanging_up)
			hot->hanging_up = weft_output_signal(peer, WEFT_PACKET_HANG_UP);
		if ((!hot->hanging_up || peer->hot->link->sends) &&
		    peer->worker->now < peer->hot->hang_up_by) {
			weft_peer_check_soon(peer);
			return;
		}
	}
	peer->hot->hang_up_by = 0;
	weft_fsm_note_hang_up(&peer->conn);
	if (peer->hot->link)
		weft_connect_drop(peer);
}

/* Returns false if the peer has been given up. */
static bool weft_scheduler_review_hot(struct weft_peer *peer)
{
	struct weft_hot *hot = peer->hot;

	weft_stream_review_ack(&hot->stream, peer->conn.state == WEFT_CONN_UP, peer->worker->now);
	if (hot->blockers & (WEFT_AWAITS_MEMORY | WEFT_AWAITS_TIMER) || hot->stream.ack_now)
		weft_scheduler_run(peer);
	if (hot->hang_up_by)
		weft_scheduler_hang_up(peer);
	if (hot->parking && peer->worker->now >= hot->park_by)
		weft_park_expire(peer);
	weft_liveness_review(peer);
	if (hot->paths)
		weft_failover_review(peer);
	if (!weft_scheduler_is_starved(peer))
		return true;
	weft_connect_give_up(peer, hot->shortage);
	return false;
}

void weft_scheduler_on_timer(struct weft_peer *peer)
{
	weft_worker_defer_thread_cancel(peer->worker);
	if (weft_peer_is_unused(peer)) {
		weft_peer_free(peer);
		return;
	}
	weft_worker_set_timer(peer->worker, &peer->timer, WEFT_NEVER);
	peer->timer_is_soon = false;
	if (!weft_peer_is_hot(peer) || weft_scheduler_review_hot(peer))
		weft_connect_review(peer);
	weft_peer_cool(peer);
}
