#include "engine/close.h"

#include "engine/match.h"
#include "engine/progress.h"
#include "engine/store.h"
#include "peer/connect.h"
#include "peer/dial.h"
#include "peer/queue.h"
#include "peer/tally.h"

/* A stopped peer never answers a goodbye, and one that has left this host needs no answer. */
#define WEFT_GOODBYE_ANSWER (50 * WEFT_MS)
/* One that was heard so lately may still send, and would take our closed socket for a break. */
#define WEFT_GOODBYE_ACTIVE (500 * WEFT_MS)
/* A goodbye that has yet to leave is not worth the whole linger either. */
#define WEFT_GOODBYE_MAX WEFT_SECOND

static bool weft_close_is_exposed(const struct weft_peer *peer)
{
	weft_list_each (node, &peer->ops) {
		if (weft_op_is_exposed(weft_owner(node, struct weft_op, member)))
			return true;
	}
	return false;
}

/* What stays is the answers that we owe, but for cancellations, and sends that we have copied. */
static void weft_close_peer(struct weft_peer *peer)
{
	peer->heard_at_close = peer->conn.heard;
	peer->naming.firewalled = weft_dial_is_forbidden(peer);
	if (weft_close_is_exposed(peer))
		weft_connect_drop(peer);
	weft_list_each_safe (node, &peer->ops) {
		struct weft_op *op = weft_owner(node, struct weft_op, member);

		if (weft_queue_outlives_close(op))
			weft_op_disown(op);
		else if (op->report || op->cancel_at)
			weft_op_end(op, WEFT_DISCARDED);
	}
	weft_connect_review(peer);
	weft_peer_ready(peer);
}

void weft_close_begin(struct weft_endpoint *endpoint)
{
	struct weft_port *port = &endpoint->port;

	if (port->state == WEFT_PORT_CLOSING)
		return;
	/* First: at exit, their buffers may lie in a stack frame that is gone. */
	weft_match_clear(endpoint);
	if (port->state == WEFT_PORT_ENABLED) {
		/* The latest acknowledgements may complete what would otherwise cost a link. */
		weft_progress(endpoint->domain);
		if (port->hub->params.counters)
			weft_tally_log(port);
	}
	port->state = WEFT_PORT_CLOSING;
	endpoint->closing_since = weft_hub_clock(port->hub);
	weft_store_clear(endpoint);
	weft_list_each (node, &port->peers)
		weft_close_peer(weft_owner(node, struct weft_peer, member));
	weft_port_unbind(port);
}

/* When any peer was last in each stage of being closed. */
struct weft_close_times {
	uint64_t vital;  /* it needed more than a goodbye */
	uint64_t unsaid; /* its goodbye had yet to leave */
};

static bool weft_close_awaits_goodbye(const struct weft_peer *peer, struct weft_close_times *times)
{
	uint64_t now = peer->hub->now;
	bool said = peer->link && peer->link->established && peer->stream.said_goodbye &&
		    !peer->link->sends;

	if ((!peer->link && !peer->conn.remote) || now - times->vital >= WEFT_GOODBYE_MAX)
		return false;
	if (!said && peer->conn.remote)
		times->unsaid = now;
	return now - weft_max(times->vital, times->unsaid) < WEFT_GOODBYE_ANSWER ||
	       (said && now - peer->heard_at_close < WEFT_GOODBYE_ACTIVE);
}

/* The linger counts from a peer's last progress, so a slow link loses nothing. */
static bool weft_close_is_worth_waiting(struct weft_endpoint *endpoint,
					struct weft_close_times *times)
{
	const struct weft_port *port = &endpoint->port;
	uint64_t now = port->hub->now, linger = port->hub->params.linger;
	bool goodbyes = false;

	weft_list_each (node, &port->peers) {
		const struct weft_peer *peer = weft_owner(node, struct weft_peer, member);

		if (now - weft_max(endpoint->closing_since, peer->conn.heard) >= linger)
			continue;
		if (weft_connect_is_vital(peer)) {
			times->vital = now;
			return true;
		}
		goodbyes |= weft_close_awaits_goodbye(peer, times);
	}
	return goodbyes;
}

/* Aliases and the mirror refer to other peers, and go first. */
static void weft_close_forget(struct weft_port *port)
{
	weft_list_each (node, &port->peers)
		weft_connect_give_up(weft_owner(node, struct weft_peer, member), FI_WEFT_SILENT);
	weft_list_each_safe (node, &port->peers) {
		struct weft_peer *peer = weft_owner(node, struct weft_peer, member);

		if (peer->identity != peer)
			weft_peer_free(peer);
	}
	weft_list_each_safe (node, &port->peers)
		weft_peer_free(weft_owner(node, struct weft_peer, member));
}

void weft_close_drain(struct weft_endpoint *endpoint)
{
	struct weft_domain *domain = endpoint->domain;
	struct weft_port *port = &endpoint->port;
	struct weft_close_times times = { .vital = endpoint->closing_since };

	endpoint->draining = true;
	weft_pump_ready(port->hub);
	for (uint64_t pause = WEFT_PAUSE_MIN; weft_close_is_worth_waiting(endpoint, &times);) {
		uint64_t activity = domain->activity;

		weft_progress(domain);
		weft_hub_clock(port->hub);
		pause = activity != domain->activity ? WEFT_PAUSE_MIN
						     : weft_progress_pause(domain, pause);
	}
	weft_close_forget(port);
	weft_listener_close(&port->listener);
}
