#include "peer/port.h"

#include "peer/identity.h"
#include "util/array.h"

/* Unread remote CQ data may always take this much, whatever the budget. */
#define WEFT_CQ_ALLOWANCE ((size_t)64 << 10)
/* A link whose address was removed is closed within this time, even if its last words are stuck. */
#define WEFT_HANG_UP_MAX (100 * WEFT_MS)

void weft_port_init(struct weft_port *port, struct weft_hub *hub,
		    const struct weft_port_hooks *hooks)
{
	*port = (struct weft_port){ .hub = hub, .hooks = hooks };
	port->session = (weft_os_random() | 1) << WEFT_SESSION_COUNT_BITS;
	weft_hash_init(&port->by_address);
	weft_hash_init(&port->by_id);
	weft_hash_init(&port->by_name);
	weft_hash_init(&port->by_origin);
	weft_hash_init(&port->by_last_name);
	weft_hash_init(&port->by_context);
	weft_list_init(&port->unhashed);
	weft_list_init(&port->unplaced);
	weft_list_init(&port->full);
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
	weft_hash_fini(&port->by_address);
	weft_hash_fini(&port->by_id);
	weft_hash_fini(&port->by_context);
	weft_hash_fini(&port->by_name);
	weft_hash_fini(&port->by_origin);
	weft_hash_fini(&port->by_last_name);
}

static void weft_port_clear_slot(struct weft_port *port, fi_addr_t index)
{
	struct weft_peer *peer = weft_port_slot(port, index);

	if (!peer)
		return;
	port->slots[index] = NULL;
	weft_peer_put(peer);
}

/* A live endpoint would be guessed to be at this new address, so we ask who really is. */
static void weft_port_ask(struct weft_port *port, const struct weft_av_entry *entry)
{
	struct weft_peer *peer;
	bool ambiguous;

	if (!port->by_name.distinct || !weft_identity_guess(port, &entry->addr, &ambiguous) ||
	    !weft_addr_compare(&entry->addr, &port->listener.name) ||
	    weft_port_resolve(port, entry->index, &peer))
		return;
	peer->naming.seeking = true;
	weft_peer_check_soon(peer);
}

static void weft_port_av_changed(struct weft_av_watcher *watcher, const struct weft_av_entry *entry)
{
	struct weft_port *port = weft_owner(watcher, struct weft_port, watcher);
	struct weft_peer *peer = weft_port_find(port, &entry->addr);

	if (!peer) {
		if (weft_av_at(port->av, entry->index))
			weft_port_ask(port, entry);
		return;
	}
	peer->identity->source = FI_ADDR_NOTAVAIL;
	peer->naming.entry = weft_av_at(port->av, entry->index);
	if (peer->naming.entry)
		return;
	weft_port_clear_slot(port, entry->index);
	peer->identity->removed = true;
	if (port->hub->params.av_remove_cleanup)
		peer->identity->hang_up_by = weft_hub_clock(port->hub) + WEFT_HANG_UP_MAX;
	weft_peer_check_soon(peer->identity);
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
	weft_list_each (node, &port->peers)
		weft_owner(node, struct weft_peer, member)->naming.entry = NULL;
	weft_os_free(port->slots);
	port->slots = NULL;
	port->slot_count = 0;
	weft_list_remove(&port->watcher.node);
	weft_list_remove(&port->full);
	port->cq_full = false;
	port->av = NULL;
}

struct weft_peer *weft_port_find(const struct weft_port *port, const struct weft_addr *address)
{
	weft_hash_each (node, &port->by_address, weft_addr_hash(address)) {
		struct weft_peer *peer = weft_owner(node, struct weft_peer, naming.by_address);

		if (!weft_addr_compare(&peer->address, address))
			return peer;
	}
	return NULL;
}

/* entry is that of the address, or NULL if it has none. */
static struct weft_peer *weft_port_add(struct weft_port *port, const struct weft_addr *address,
				       const struct weft_av_entry *entry)
{
	struct weft_peer *peer = weft_peer_open(port, address, NULL);

	if (!peer)
		return NULL;
	peer->naming.has_address = true;
	peer->naming.entry = entry;
	weft_hash_insert(&port->by_address, &peer->naming.by_address, weft_addr_hash(address));
	return peer;
}

struct weft_peer *weft_port_meet(struct weft_port *port, const struct weft_addr *address)
{
	struct weft_peer *peer = weft_port_find(port, address);

	return peer ? peer : weft_port_add(port, address, weft_port_entry(port, address));
}

struct weft_peer *weft_port_meet_mirror(struct weft_port *port)
{
	struct weft_peer *self;

	if (port->mirror)
		return port->mirror;
	self = weft_port_meet(port, &port->listener.name);
	port->mirror = self ? weft_peer_open(port, &self->address, NULL) : NULL;
	if (!port->mirror)
		return NULL;
	port->mirror->identity = weft_peer_get(self);
	port->mirror->naming.proven = true;
	return port->mirror;
}

bool weft_port_fill_slot(struct weft_port *port, const struct weft_av_entry *entry,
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
	*peer = weft_port_find(port, &entry->addr);
	if (!*peer)
		*peer = weft_port_add(port, &entry->addr, entry);
	return *peer && weft_port_fill_slot(port, entry, *peer) ? 0 : -FI_ENOMEM;
}

/* Tells the peers that were holding back that they may go on. */
static void weft_port_relax(struct weft_port *port)
{
	struct weft_list *node;

	while ((node = weft_list_pop(&port->throttled))) {
		struct weft_peer *peer = weft_owner(node, struct weft_peer, throttled);

		peer->stream.ack_now = true;
		weft_peer_ready(peer);
	}
}

void weft_port_set_credit(struct weft_port *port, enum weft_credit credit)
{
	bool relaxed = credit < port->credit;

	port->credit = credit;
	if (relaxed)
		weft_port_relax(port);
}

void weft_port_review_cq(struct weft_port *port)
{
	const struct weft_params *params = &port->hub->params;
	size_t unread =
		port->outlets[WEFT_OUTLET_RECEIVE].cq->count * sizeof(struct weft_completion);
	size_t limit = params->unexpected_cap
			       ? weft_min(params->unexpected_cap, params->unexpected_budget)
			       : params->unexpected_budget;

	limit = weft_max(limit, WEFT_CQ_ALLOWANCE);
	if (!port->cq_full && unread >= limit) {
		port->cq_full = true;
		weft_list_append(&port->hub->full_ports, &port->full);
		weft_hub_wake_by(port->hub, port->hub->now);
	} else if (port->cq_full && unread < limit / 2) {
		port->cq_full = false;
		weft_list_remove(&port->full);
		weft_port_relax(port);
	}
}
