#include "peer/peer.h"

#include "peer/tally.h"

struct weft_peer *weft_peer_open(struct weft_port *port, const struct weft_addr *name)
{
	struct weft_peer *peer = weft_os_zalloc(sizeof(*peer));

	if (!peer)
		return NULL;
	peer->port = port;
	peer->hub = port->hub;
	peer->identity = peer;
	peer->source = FI_ADDR_NOTAVAIL;
	peer->name = *name;
	peer->route = *name;
	peer->conn.local = weft_port_new_session(port);
	for (size_t i = 0; i < WEFT_LANES; i++)
		weft_list_init(&peer->lanes[i]);
	weft_list_init(&peer->ops);
	weft_list_init(&peer->awaiting);
	weft_list_init(&peer->withheld);
	weft_list_init(&peer->ready);
	weft_list_init(&peer->throttled);
	weft_list_init(&peer->pace.node);
	weft_timer_init(&peer->timer);
	weft_list_append(&port->peers, &peer->member);
	/* If it is never used, the timer frees it. */
	weft_peer_advance_timer(peer);
	return peer;
}

void weft_peer_free(struct weft_peer *peer)
{
	struct weft_port *port = peer->port;

	if (peer == port->mirror) {
		port->mirror = NULL;
		weft_peer_put(peer->identity);
	} else {
		weft_hash_remove(&port->by_name, &peer->by_name);
	}
	weft_tally_add(&port->former, &peer->counters);
	weft_hub_set_timer(peer->hub, &peer->timer, WEFT_NEVER);
	weft_list_cut(&peer->member);
	weft_list_cut(&peer->ready);
	weft_list_cut(&peer->throttled);
	weft_list_cut(&peer->pace.node);
	weft_os_free(peer);
}

void weft_peer_advance_timer(struct weft_peer *peer)
{
	uint64_t due = peer->hub->now + WEFT_TIMER_SOON;

	peer->timer_is_soon = true;
	if (due < peer->timer.due)
		weft_hub_set_timer(peer->hub, &peer->timer, due);
}

void weft_peer_announce(const struct weft_peer *peer, const struct fi_cq_tagged_entry *entry)
{
	const struct weft_outlet *outlet = &peer->port->outlets[WEFT_OUTLET_RECEIVE];

	if (weft_peer_is_stranger(peer))
		weft_outlet_write_error(outlet, entry, FI_ADDR_NOTAVAIL, FI_WEFT_NO_SOURCE,
					&peer->route, 0);
	else
		weft_outlet_write(outlet, entry, weft_peer_source(peer));
}
