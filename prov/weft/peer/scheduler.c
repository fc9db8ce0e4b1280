#include "peer/scheduler.h"

#include "peer/alias.h"
#include "peer/connect.h"
#include "peer/liveness.h"
#include "peer/negotiate.h"
#include "peer/stream.h"
#include "peer/tx_queue.h"

/* Memory that has been missing for this long is not coming back. */
#define WEFT_SHORTAGE_MAX (3 * WEFT_SECOND)
/* An acknowledgement that nobody has asked for waits this long for a packet to ride on. */
#define WEFT_ACK_DELAY (40 * WEFT_MS)

static bool weft_scheduler_step(struct weft_peer *peer, enum weft_pending_queue queue)
{
	struct weft_list *list = &peer->queues[queue];
	struct weft_op *op;

	if (weft_list_empty(list))
		return false;
	op = weft_owner(list->next, struct weft_op, node);
	return op->step(op);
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
		/* They take turns, so that neither starves the other of the window. */
		tx = weft_tx_queue_step(peer);
		data = weft_scheduler_step(peer, WEFT_PENDING_DATA);
		if (!tx && !data)
			return moved;
	}
}

static void weft_scheduler_say_goodbye(struct weft_peer *peer)
{
	if (!peer->stream.said_goodbye)
		peer->stream.said_goodbye = weft_stream_signal(peer, WEFT_PACKET_GOODBYE);
}

/* The side that is closing hangs up, once the core has let go of its last words. */
static void weft_scheduler_leave(struct weft_peer *peer)
{
	weft_scheduler_say_goodbye(peer);
	if (!peer->stream.said_goodbye || peer->endpoint->state != WEFT_ENDPOINT_CLOSING)
		return;
	if (peer->link->sends)
		weft_peer_defer(peer, 0);
	else
		weft_connect_drop(peer);
}

/* A closing endpoint takes in no answers, so what it has started is over. */
static void weft_scheduler_finish_closing(struct weft_peer *peer)
{
	weft_list_each_safe (node, &peer->ops) {
		struct weft_op *op = weft_owner(node, struct weft_op, member);

		if (op->phase != WEFT_PHASE_STARTED)
			continue;
		weft_op_end(op, WEFT_DISCARDED);
		weft_peer_ready(peer);
	}
	if (weft_list_empty(&peer->ops) && !peer->stream.unsent)
		weft_scheduler_say_goodbye(peer);
}

void weft_scheduler_run(struct weft_peer *peer)
{
	weft_worker_defer_cancel(peer->worker);
	peer->blocked = false;
	peer->retry = false;
	peer->shortage = 0;
	if (peer->conn.state == WEFT_CONN_LEAVING)
		weft_scheduler_leave(peer);
	if (peer->conn.state != WEFT_CONN_UP)
		return;
	if (weft_unlikely(peer->stream.settings_due))
		weft_negotiate(peer);
	if (weft_scheduler_ops(peer))
		peer->short_since = 0;
	weft_stream_flush(peer);
	if (weft_unlikely(peer->endpoint->state == WEFT_ENDPOINT_CLOSING))
		weft_scheduler_finish_closing(peer);
	if (weft_unlikely(peer->stream.probe_due))
		peer->stream.probe_due = !weft_stream_signal(peer, WEFT_PACKET_ACK_NOW);
	else if (peer->stream.ack_now)
		weft_stream_signal(peer, 0);
}

static void weft_scheduler_review_ack(struct weft_peer *peer)
{
	struct weft_stream *stream = &peer->stream;

	if (peer->conn.state != WEFT_CONN_UP || stream->told == stream->expected) {
		stream->ack_due = 0;
	} else if (!stream->ack_due || stream->told != stream->told_before) {
		stream->told_before = stream->told;
		stream->ack_due = peer->worker->now + WEFT_ACK_DELAY;
	} else if (peer->worker->now >= stream->ack_due) {
		stream->ack_due = 0;
		stream->ack_now = true;
	}
}

static bool weft_scheduler_is_starved(struct weft_peer *peer)
{
	if (!peer->shortage)
		peer->short_since = 0;
	else if (!peer->short_since)
		peer->short_since = peer->worker->now;
	return peer->shortage && peer->worker->now - peer->short_since >= WEFT_SHORTAGE_MAX;
}

/* FI_AV_REMOVE_CLEANUP: closes the link once it is idle. The session stays, so nothing is lost. */
static void weft_scheduler_hang_up(struct weft_peer *peer)
{
	struct weft_stream *stream = &peer->stream;

	if (weft_alias_entry(peer)) {
		peer->hang_up_by = 0;
		return;
	}
	if (weft_connect_is_pending(peer))
		return;
	if (peer->conn.state == WEFT_CONN_UP) {
		if (!stream->hanging_up)
			stream->hanging_up = weft_stream_signal(peer, WEFT_PACKET_HANG_UP);
		if ((!stream->hanging_up || peer->link->sends) &&
		    peer->worker->now < peer->hang_up_by) {
			weft_peer_check_soon(peer);
			return;
		}
	}
	peer->hang_up_by = 0;
	peer->conn.dialer = false;
	if (peer->link)
		weft_connect_drop(peer);
}

void weft_scheduler_on_timer(struct weft_peer *peer)
{
	weft_worker_defer_cancel(peer->worker);
	if (weft_peer_is_unused(peer)) {
		weft_peer_free(peer);
		return;
	}
	weft_worker_set_timer(peer->worker, &peer->timer, WEFT_NEVER);
	peer->timer_is_soon = false;
	weft_scheduler_review_ack(peer);
	if (peer->retry || peer->stream.ack_now)
		weft_scheduler_run(peer);
	if (peer->hang_up_by)
		weft_scheduler_hang_up(peer);
	weft_liveness_review(peer);
	if (weft_scheduler_is_starved(peer))
		weft_connect_give_up(peer, peer->shortage);
	else
		weft_connect_review(peer);
}
