#include "peer/port.h"

#include "peer/peer.h"
#include "util/array.h"

void weft_port_init(struct weft_port *port, struct weft_hub *hub)
{
	*port = (struct weft_port){ .hub = hub };
	port->session = (weft_os_random() | 1) << WEFT_SESSION_COUNT_BITS;
	weft_hash_init(&port->by_name);
	weft_list_init(&port->peers);
	weft_list_init(&port->throttled);
	weft_list_init(&port->watcher.node);
	weft_idmap_init(&port->ids, 32, 32);
}

void weft_port_fini(struct weft_port *port)
{
	if (port->ids.used)
		weft_warn(FI_LOG_EP_CTRL, "%zu wire ids leaked\n", port->ids.used);
	weft_listener_close(&port->listener);
	weft_idmap_fini(&port->ids);
	weft_hash_fini(&port->by_name);
}

static void weft_port_clear_slot(struct weft_port *port, fi_addr_t index)
{
	struct weft_peer *peer = weft_port_slot(port, index);

	if (!peer)
		return;
	port->slots[index] = NULL;
	peer->source = FI_ADDR_NOTAVAIL;
	weft_peer_put(peer);
}

static void weft_port_av_changed(struct weft_av_watcher *watcher, fi_addr_t index)
{
	struct weft_port *port = weft_owner(watcher, struct weft_port, watcher);
	const struct weft_av_entry *entry = weft_av_at(port->av, index);
	struct weft_peer *peer = weft_port_slot(port, index);

	if (entry && peer)
		peer->source = entry->reported;
	else
		weft_port_clear_slot(port, index);
}

void weft_port_bind(struct weft_port *port, struct weft_av *av)
{
	port->av = av;
	port->watcher.changed = weft_port_av_changed;
	weft_list_append(&av->watchers, &port->watcher.node);
}

void weft_port_unbind(struct weft_port *port)
{
	for (size_t i = 0; i < port->slot_count; i++)
		weft_port_clear_slot(port, i);
	weft_os_free(port->slots);
	port->slots = NULL;
	port->slot_count = 0;
	weft_list_remove(&port->watcher.node);
	port->av = NULL;
}

struct weft_peer *weft_port_find(const struct weft_port *port, const struct weft_addr *name)
{
	weft_hash_each (node, &port->by_name, weft_addr_hash(name)) {
		struct weft_peer *peer = weft_owner(node, struct weft_peer, by_name);

		if (!weft_addr_compare(&peer->name, name))
			return peer;
	}
	return NULL;
}

struct weft_peer *weft_port_meet(struct weft_port *port, const struct weft_addr *name)
{
	struct weft_peer *peer = weft_port_find(port, name);

	if (peer)
		return peer;
	peer = weft_peer_open(port, name);
	if (peer)
		weft_hash_insert(&port->by_name, &peer->by_name, weft_addr_hash(name));
	return peer;
}

struct weft_peer *weft_port_meet_mirror(struct weft_port *port)
{
	struct weft_peer *self;

	if (port->mirror)
		return port->mirror;
	self = weft_port_meet(port, &port->listener.name);
	port->mirror = self ? weft_peer_open(port, &self->name) : NULL;
	if (port->mirror)
		port->mirror->identity = weft_peer_get(self);
	return port->mirror;
}

bool weft_port_rename(struct weft_peer *peer, const struct weft_addr *name)
{
	struct weft_port *port = peer->port;

	if (peer == port->mirror || weft_port_find(port, name))
		return false;
	weft_hash_remove(&port->by_name, &peer->by_name);
	peer->name = *name;
	weft_hash_insert(&port->by_name, &peer->by_name, weft_addr_hash(name));
	return true;
}

static bool weft_port_fill_slot(struct weft_port *port, const struct weft_av_entry *entry,
				struct weft_peer *peer)
{
	if (entry->index >= port->slot_count) {
		struct weft_peer **slots = weft_array_grow(port->slots, &port->slot_count,
							   entry->index + 1, sizeof(void *));

		if (!slots)
			return false;
		port->slots = slots;
	}
	if (!port->slots[entry->index])
		port->slots[entry->index] = weft_peer_get(peer);
	if (port->slots[entry->index] == peer && peer->source == FI_ADDR_NOTAVAIL)
		peer->source = entry->reported;
	return true;
}

int weft_port_resolve(struct weft_port *port, fi_addr_t addr, struct weft_peer **peer)
{
	const struct weft_av_entry *entry;

	*peer = weft_port_slot(port, addr);
	if (*peer)
		return 0;
	entry = weft_av_at(port->av, addr);
	if (!entry)
		return -FI_EINVAL;
	*peer = weft_port_meet(port, &entry->addr);
	return *peer && weft_port_fill_slot(port, entry, *peer) ? 0 : -FI_ENOMEM;
}

fi_addr_t weft_port_identify(struct weft_peer *peer)
{
	struct weft_port *port = peer->port;
	const struct weft_av_entry *entry = weft_av_find(port->av, &peer->name);

	if (!entry)
		return FI_ADDR_NOTAVAIL;
	weft_port_fill_slot(port, entry, peer);
	return entry->reported;
}

void weft_port_set_credit(struct weft_port *port, enum weft_credit credit)
{
	bool relaxed = credit < port->credit;
	struct weft_list *node;

	port->credit = credit;
	while (relaxed && (node = weft_list_pop(&port->throttled))) {
		struct weft_peer *peer = weft_owner(node, struct weft_peer, throttled);

		peer->stream.ack_now = true;
		weft_peer_ready(peer);
	}
}
