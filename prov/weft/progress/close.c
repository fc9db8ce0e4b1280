#include "progress/close.h"

#include "peer/connect.h"
#include "peer/dial.h"
#include "peer/stats.h"
#include "peer/tx_queue.h"
#include "progress/workers.h"
#include "receive/match.h"
#include "receive/store.h"

/*
 * How long to wait for the answer to a goodbye. It is short, because a stopped peer never answers,
 * and a goodbye that has left this host arrives anyway.
 */
#define WEFT_GOODBYE_ANSWER (50 * WEFT_MS)
/*
 * A peer that was heard this recently is waited for longer: it may still send, and would take our
 * closed socket for a broken link.
 */
#define WEFT_GOODBYE_ACTIVE (500 * WEFT_MS)
/* The wait for parked peers to answer the dials for their goodbyes. */
#define WEFT_GOODBYE_DIAL (200 * WEFT_MS)
/* No more parked peers than this could be dialed in time, so the rest get no goodbye. */
#define WEFT_GOODBYE_QUEUE_MAX 4096
/* The longest wait for goodbyes, even unsent ones. They are not worth the whole linger. */
#define WEFT_GOODBYE_MAX WEFT_SECOND
/* The longest wait for a local peer to fetch a message: several naps of its service thread. */
#define WEFT_OFFER_WAIT (50 * WEFT_MS)

/* No other send within the eager limit has its memory exposed. */
static bool weft_close_has_quick_offer(const struct weft_peer *peer)
{
	weft_list_each (node, &peer->hot->ops) {
		const struct weft_op *op = weft_owner(node, struct weft_op, member);

		if (op->kind & FI_SEND && op->size <= peer->hot->terms.eager_limit &&
		    weft_op_is_exposed(op))
			return true;
	}
	return false;
}

/* Receives go first, as in weft_close_begin. Returns whether the endpoint has such a send. */
static bool weft_close_is_offering(struct weft_endpoint *endpoint)
{
	weft_match_clear(endpoint);
	weft_list_each (node, &endpoint->peers) {
		const struct weft_peer *peer = weft_owner(node, struct weft_peer, member);

		if (weft_peer_is_local(peer) && weft_close_has_quick_offer(peer))
			return true;
	}
	return false;
}

static bool weft_close_any_is_offering(struct weft_worker *worker)
{
	bool offering = false;

	weft_list_each (node, &worker->endpoints)
		offering |= weft_close_is_offering(weft_owner(node, struct weft_endpoint, node));
	return offering;
}

void weft_close_await_offers(struct weft_worker *worker, struct weft_endpoint *only)
{
	uint64_t end = weft_worker_clock(worker) + WEFT_OFFER_WAIT, pause = WEFT_PAUSE_MIN;

	while ((only ? weft_close_is_offering(only) : weft_close_any_is_offering(worker)) &&
	       weft_worker_clock(worker) < end) {
		weft_progress(worker);
		pause = weft_workers_pause(worker, pause);
	}
}

static bool weft_close_is_exposed(const struct weft_peer *peer)
{
	weft_list_each (node, &peer->hot->ops) {
		if (weft_op_is_exposed(weft_owner(node, struct weft_op, member)))
			return true;
	}
	return false;
}

/*
 * Discards the application's operations on a peer. The answers that we owe stay, except those of
 * canceled operations, and so do sends whose data we have copied. One whose stage is still with a
 * device ends when that is done.
 */
static void weft_close_peer(struct weft_peer *peer)
{
	if (weft_peer_is_hot(peer))
		peer->hot->heard_at_close = peer->conn.heard;
	peer->naming.firewalled = weft_dial_is_forbidden(peer);
	if (weft_close_is_exposed(peer))
		weft_connect_drop(peer);
	weft_list_each_safe (node, &peer->hot->ops) {
		struct weft_op *op = weft_owner(node, struct weft_op, member);

		if (weft_tx_queue_outlives_close(op)) {
			weft_op_detach(op);
		} else if (weft_op_is_on_device(op)) {
			weft_op_detach(op);
			op->abandoned = true;
		} else if (op->report || op->cancel_at) {
			weft_op_end(op, WEFT_DISCARDED);
		}
	}
	if (peer->conn.rest == WEFT_REST_PARKED && !weft_connect_must_deliver(peer) &&
	    peer->worker->domain->budget.waiting >= WEFT_GOODBYE_QUEUE_MAX)
		weft_connect_give_up(peer, FI_WEFT_CLOSED);
	weft_connect_review(peer);
	if (weft_peer_is_hot(peer))
		weft_peer_ready(peer);
}

void weft_close_begin(struct weft_endpoint *endpoint)
{
	if (endpoint->state == WEFT_ENDPOINT_CLOSING)
		return;
	/* Receives go first: at exit, their buffers may lie in a stack frame that is gone. */
	weft_match_clear(endpoint);
	if (endpoint->state == WEFT_ENDPOINT_ENABLED) {
		/* Pending acknowledgements may complete ops whose discarding would break a link. */
		weft_progress(endpoint->worker);
		if (endpoint->worker->params.counters)
			weft_stats_log(endpoint);
	}
	endpoint->state = WEFT_ENDPOINT_CLOSING;
	endpoint->closer = pthread_self();
	endpoint->closing_since = weft_worker_clock(endpoint->worker);
	weft_store_clear(endpoint);
	weft_list_each (node, &endpoint->peers)
		weft_close_peer(weft_owner(node, struct weft_peer, member));
	weft_endpoint_unbind(endpoint);
}

/* The last times at which any peer of a closing endpoint was seen in each state. */
struct weft_close_times {
	uint64_t must_deliver; /* it had more than a goodbye to be delivered */
	uint64_t unsaid;       /* our goodbye to it had yet to leave */
	uint64_t linked;       /* its link had just come up */
};

static bool weft_close_awaits_goodbye(const struct weft_peer *peer, struct weft_close_times *times)
{
	uint64_t now = peer->worker->now;
	bool said = peer->hot->link && peer->hot->link->established && peer->hot->said_goodbye &&
		    !peer->hot->link->sends;

	if ((!peer->hot->link && !peer->conn.remote) ||
	    now - times->must_deliver >= WEFT_GOODBYE_MAX)
		return false;
	/* Parked peers are dialed for their goodbye, but only while some of them answer. */
	if (peer->hot->link && peer->hot->link->established)
		times->linked = weft_max(times->linked, peer->conn.since);
	else if (peer->conn.remote && !peer->conn.cause && peer->conn.state != WEFT_CONN_ACCEPTING)
		return now - weft_max(times->must_deliver, times->linked) < WEFT_GOODBYE_DIAL;
	if (!said && peer->conn.remote)
		times->unsaid = now;
	return now - weft_max(times->must_deliver, times->unsaid) < WEFT_GOODBYE_ANSWER ||
	       (said && now - peer->hot->heard_at_close < WEFT_GOODBYE_ACTIVE);
}

/* The linger counts from a peer's last progress, so a slow link loses nothing. */
static bool weft_close_is_worth_waiting(struct weft_endpoint *endpoint,
					struct weft_close_times *times)
{
	uint64_t now = endpoint->worker->now, linger = endpoint->worker->params.linger;
	bool goodbyes = false;

	weft_list_each (node, &endpoint->peers) {
		const struct weft_peer *peer = weft_owner(node, struct weft_peer, member);
		/* The linger stands still while a dial waits for the budget. */
		uint64_t until = peer->conn.rest == WEFT_REST_DEFERRED ? peer->conn.since : now;

		if (until >= weft_max(endpoint->closing_since, peer->conn.heard) + linger)
			continue;
		if (weft_connect_must_deliver(peer)) {
			times->must_deliver = now;
			return true;
		}
		goodbyes |= weft_close_awaits_goodbye(peer, times);
	}
	return goodbyes;
}

/* Gives up and frees every peer. Aliases are freed first, because they refer to other peers. */
static void weft_close_forget(struct weft_endpoint *endpoint)
{
	weft_list_each (node, &endpoint->peers)
		weft_connect_give_up(weft_owner(node, struct weft_peer, member), FI_WEFT_SILENT);
	weft_list_each_safe (node, &endpoint->peers) {
		struct weft_peer *peer = weft_owner(node, struct weft_peer, member);

		if (peer->holder != peer)
			weft_peer_free(peer);
	}
	weft_list_each_safe (node, &endpoint->peers)
		weft_peer_free(weft_owner(node, struct weft_peer, member));
}

void weft_close_drain(struct weft_endpoint *endpoint)
{
	struct weft_worker *worker = endpoint->worker;
	struct weft_close_times times = { .must_deliver = endpoint->closing_since };

	endpoint->draining = true;
	weft_scheduler_run_ready(endpoint->worker);
	for (uint64_t pause = WEFT_PAUSE_MIN; weft_close_is_worth_waiting(endpoint, &times);) {
		uint64_t activity = worker->activity;

		weft_progress(worker);
		weft_worker_clock(endpoint->worker);
		/* Jobs run only when the lock is released. */
		pause = activity != worker->activity && weft_list_empty(&worker->runtime.jobs)
				? WEFT_PAUSE_MIN
				: weft_workers_pause(worker, pause);
	}
	weft_close_forget(endpoint);
	weft_endpoint_stop_listening(endpoint);
}
