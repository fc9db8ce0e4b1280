#include "peer/conn_input.h"

#include "peer/alias.h"
#include "peer/dial.h"
#include "peer/dormant.h"
#include "peer/failover.h"
#include "peer/op.h"
#include "peer/tx_queue.h"

/* Every path carries a packet of this size. */
#define WEFT_PACKET_SAFE 512

/* An abandoned op only waits for its peer or a device to be done with it. */
static bool weft_connect_has_wanted_op(const struct weft_peer *peer)
{
	weft_list_each (node, &peer->hot->ops) {
		if (!weft_owner(node, struct weft_op, member)->abandoned)
			return true;
	}
	return false;
}

bool weft_connect_must_deliver(const struct weft_peer *peer)
{
	return !peer->fate.departed &&
	       (weft_connect_has_wanted_op(peer) || weft_stream_must_deliver(&peer->hot->stream));
}

/* Whether pending data, in either direction, may be too long for a path with a wrong MTU. */
static bool weft_connect_is_bulky(const struct weft_peer *peer)
{
	weft_list_each (node, &peer->hot->ops) {
		const struct weft_op *op = weft_owner(node, struct weft_op, member);

		if ((op->role == WEFT_ROLE_SINK || op->role == WEFT_ROLE_FETCH ||
		     op->role == WEFT_ROLE_NATIVE) &&
		    op->size > WEFT_PACKET_SAFE)
			return true;
	}
	return peer->hot->stream.oldest && peer->hot->stream.oldest->size > WEFT_PACKET_SAFE;
}

bool weft_connect_is_pending(const struct weft_peer *peer)
{
	/* A PING or SETTINGS alone is no reason to give a peer up. */
	return weft_peer_has_ops(peer) || weft_stream_must_deliver(&peer->hot->stream) ||
	       (peer->endpoint->state == WEFT_ENDPOINT_CLOSING && peer->conn.remote) ||
	       (peer->worker->params.fail_receives && weft_alias_is_awaited(peer));
}

/* Whether a packet or an op awaits an acknowledgement, or an op has a step to take. */
static bool weft_connect_has_output(const struct weft_peer *peer)
{
	const struct weft_hot *hot = peer->hot;
	bool any;

	if (!weft_peer_is_hot(peer))
		return false;
	any = weft_stream_is_busy(&hot->stream) || !weft_list_empty(&hot->unacked) ||
	      weft_tx_queue_needs_link(peer);
	for (size_t i = 0; i < WEFT_PENDING_QUEUES; i++)
		any = any || (i != WEFT_PENDING_TX && !weft_list_empty(&hot->queues[i]));
	return any;
}

/* The part of the input that matters only while no work is pending. */
static void weft_connect_describe_idle(const struct weft_peer *peer, struct weft_conn_input *input)
{
	const struct weft_naming *naming = &peer->naming;
	bool awaited = weft_alias_is_awaited(peer);

	/* Without a session, each address gets address probes from its own peer. */
	if (!peer->conn.remote) {
		awaited = naming->has_address && !weft_list_empty(&peer->receives) &&
			  !peer->holder->conn.remote;
		input->seeking |= awaited && naming->arrivals != peer->endpoint->arrivals;
		awaited = awaited && peer->holder == peer && !peer->fate.departed &&
			  !weft_dial_is_forbidden(peer);
	}
	input->awaited = awaited;
	input->removed = peer->removed;
	input->remembered =
		awaited || (peer->conn.remote && naming->proven && weft_alias_entry(peer->holder));
}

void weft_connect_describe(const struct weft_peer *peer, struct weft_conn_input *input)
{
	const struct weft_worker *worker = peer->worker;
	const struct weft_terms *terms = weft_peer_terms(peer);
	bool closing = peer->endpoint->state == WEFT_ENDPOINT_CLOSING;
	bool unacked = weft_stream_is_busy(&peer->hot->stream);

	*input = (struct weft_conn_input){
		.params = &worker->params,
		.now = worker->now,
		.random = (uint32_t)weft_hash_mix(worker->now, peer->conn.local),
		.pending = weft_connect_is_pending(peer),
		.unacked = unacked || peer->hot->reading,
		.bulky = peer->conn.reconnected && weft_connect_is_bulky(peer),
		.goodbye_only = closing && !weft_connect_must_deliver(peer),
		.has_output = peer->conn.rest == WEFT_REST_PARKED &&
			      (closing || weft_connect_has_output(peer)),
		.keep_alive = terms->keep_alive,
		.idle_calls = terms->idle_calls,
		.seeking = peer->naming.seeking,
		.unproven = !peer->naming.proven,
		.may_live = worker->now < terms->call_by ||
			    (peer->hot->paths && weft_failover_has_untried(peer)),
		.deserted = peer->naming.deserted,
	};
	if (!input->pending)
		weft_connect_describe_idle(peer, input);
}
