#include "engine/close.h"

#include "engine/match.h"
#include "engine/progress.h"
#include "engine/store.h"
#include "peer/connect.h"
#include "peer/queue.h"
#include "peer/tally.h"

/* A mere goodbye is not worth the whole linger. */
#define WEFT_GOODBYE_MAX WEFT_SECOND

static bool weft_close_is_exposed(const struct weft_peer *peer)
{
	weft_list_each (node, &peer->ops) {
		if (weft_op_is_exposed(weft_owner(node, struct weft_op, member)))
			return true;
	}
	return false;
}

/* What stays is the answers that we owe, and sends whose data we have copied. */
static void weft_close_peer(struct weft_peer *peer)
{
	if (weft_close_is_exposed(peer))
		weft_connect_drop(peer);
	weft_list_each_safe (node, &peer->ops) {
		struct weft_op *op = weft_owner(node, struct weft_op, member);

		if (weft_queue_outlives_close(op))
			weft_op_disown(op);
		else if (op->report)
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

static bool weft_close_is_worth_waiting(const struct weft_endpoint *endpoint)
{
	const struct weft_port *port = &endpoint->port;
	uint64_t waited = port->hub->now - endpoint->closing_since;

	if (waited >= port->hub->params.linger)
		return false;
	weft_list_each (node, &port->peers) {
		const struct weft_peer *peer = weft_owner(node, struct weft_peer, member);

		if (weft_connect_is_vital(peer) ||
		    (waited < WEFT_GOODBYE_MAX && (peer->link || peer->conn.remote)))
			return true;
	}
	return false;
}

static void weft_close_forget(struct weft_peer *peer)
{
	weft_connect_give_up(peer, FI_WEFT_SILENT);
	weft_peer_free(peer);
}

void weft_close_drain(struct weft_endpoint *endpoint)
{
	struct weft_domain *domain = endpoint->domain;
	struct weft_port *port = &endpoint->port;

	endpoint->draining = true;
	weft_pump_ready(port->hub);
	for (uint64_t pause = WEFT_PAUSE_MIN; weft_close_is_worth_waiting(endpoint);) {
		uint64_t activity = domain->activity;

		weft_progress(domain);
		weft_hub_clock(port->hub);
		pause = activity != domain->activity ? WEFT_PAUSE_MIN
						     : weft_progress_pause(domain, pause);
	}
	if (port->mirror)
		weft_close_forget(port->mirror);
	weft_list_each_safe (node, &port->peers)
		weft_close_forget(weft_owner(node, struct weft_peer, member));
	weft_listener_close(&port->listener);
}
