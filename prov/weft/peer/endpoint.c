#include "peer/endpoint.h"

#include "peer/alias.h"
#include "peer/identity.h"
#include "util/array.h"

/* Unread remote CQ data may always take this much, whatever the budget. */
#define WEFT_CQ_ALLOWANCE ((size_t)64 << 10)
/* About how many file descriptors an endpoint takes for each of its rails. */
#define WEFT_LISTENER_DESCRIPTORS 5
/* A link whose address was removed is closed within this time, even if its hang-up is unsent. */
#define WEFT_HANG_UP_MAX (100 * WEFT_MS)

void weft_endpoint_init(struct weft_endpoint *endpoint, struct weft_worker *worker,
			const struct weft_endpoint_hooks *hooks)
{
	*endpoint = (struct weft_endpoint){ .worker = worker, .hooks = hooks };
	endpoint->session = (weft_os_random() | 1) << WEFT_SESSION_COUNT_BITS;
	weft_hash_init(&endpoint->by_address);
	weft_hash_init(&endpoint->by_incarnation);
	weft_hash_init(&endpoint->by_name);
	weft_hash_init(&endpoint->by_origin);
	weft_hash_init(&endpoint->by_last_name);
	weft_hash_init(&endpoint->by_context);
	weft_list_init(&endpoint->unhashed);
	weft_list_init(&endpoint->unplaced);
	weft_list_init(&endpoint->full);
	weft_list_init(&endpoint->node);
	weft_list_init(&endpoint->peers);
	weft_list_init(&endpoint->throttled);
	weft_list_init(&endpoint->watcher.node);
	weft_matcher_init(&endpoint->matcher);
	weft_idmap_init(&endpoint->ids, 32, 32);
}

void weft_endpoint_fini(struct weft_endpoint *endpoint)
{
	weft_warn_of_leak(endpoint->ids.used, "wire ids");
	weft_worker_forget_node(endpoint->worker, &endpoint->node);
	weft_list_cut(&endpoint->node);
	endpoint->worker->users -= endpoint->placed;
	weft_matcher_fini(&endpoint->matcher);
	weft_idmap_fini(&endpoint->ids);
	weft_hash_fini(&endpoint->by_address);
	weft_hash_fini(&endpoint->by_incarnation);
	weft_hash_fini(&endpoint->by_context);
	weft_hash_fini(&endpoint->by_name);
	weft_hash_fini(&endpoint->by_origin);
	weft_hash_fini(&endpoint->by_last_name);
}

void weft_endpoint_place(struct weft_endpoint *endpoint, struct weft_worker *worker)
{
	endpoint->worker = worker;
	endpoint->placed = true;
	worker->users++;
	weft_list_append(&worker->endpoints, &endpoint->node);
}

static void weft_endpoint_add_rail(struct weft_endpoint *endpoint, struct weft_listener *listener)
{
	struct weft_rail_addr *addr = &endpoint->rail_addrs[endpoint->rail_count];

	endpoint->rails[endpoint->rail_count++] = (struct weft_rail){ .listener = listener };
	weft_addr_from_sockaddr(&addr->addr, &listener->sockaddr);
	addr->flags = (listener->transport->is_device ? WEFT_RAIL_DEVICE : 0) |
		      (listener->transport->standby ? WEFT_RAIL_STANDBY : 0) |
		      (listener->sockaddr.any.sa_family == AF_IB ? WEFT_RAIL_GID : 0);
	listener->name = endpoint->name;
	endpoint->worker->domain->budget.overhead += WEFT_LISTENER_DESCRIPTORS;
}

/* A rail that is out of order must not end the job, so the endpoint does without it. */
static void weft_endpoint_listen_on_rails(struct weft_endpoint *endpoint)
{
	weft_endpoint_add_rail(endpoint, endpoint->listener);
	weft_each_transport (transport, endpoint->worker) {
		struct weft_listener *listener;
		int ret;

		if (!transport->rail)
			continue;
		ret = transport->ops->listen(transport, NULL, endpoint->session, endpoint,
					     &listener);
		if (ret)
			weft_log_always(FI_LOG_WARN, FI_LOG_EP_CTRL,
					"rail %s is left out: cannot listen: %s\n",
					transport->interface, fi_strerror(-ret));
		else
			weft_endpoint_add_rail(endpoint, listener);
	}
}

uint8_t weft_endpoint_rail_of(const struct weft_endpoint *endpoint,
			      const struct weft_transport *transport)
{
	for (size_t i = 1; i < endpoint->rail_count; i++) {
		if (endpoint->rails[i].listener->transport == transport)
			return (uint8_t)i;
	}
	return 0;
}

static void weft_endpoint_stop_listening_locally(struct weft_endpoint *endpoint)
{
	if (endpoint->local_listener)
		endpoint->local_listener->transport->ops->close_listener(endpoint->local_listener);
	endpoint->local_listener = NULL;
}

void weft_endpoint_permit_local(struct weft_endpoint *endpoint, bool permitted)
{
	struct weft_transport *local = endpoint->worker->local;

	endpoint->shuns_local = !permitted;
	if (!permitted)
		weft_endpoint_stop_listening_locally(endpoint);
	/* If this fails, peers on this host come through the network. */
	else if (local && endpoint->listener && !endpoint->local_listener)
		local->ops->listen(local, &endpoint->listener->sockaddr, endpoint->session,
				   endpoint, &endpoint->local_listener);
}

int weft_endpoint_listen(struct weft_endpoint *endpoint, const union weft_sockaddr *sockaddr)
{
	struct weft_transport *network = endpoint->worker->network;
	int ret = network->ops->listen(network, sockaddr, endpoint->session, endpoint,
				       &endpoint->listener);

	if (ret)
		return ret;
	weft_addr_from_sockaddr(&endpoint->name, &endpoint->listener->sockaddr);
	weft_endpoint_listen_on_rails(endpoint);
	weft_endpoint_permit_local(endpoint, !endpoint->shuns_local);
	/* The service thread may have a new file descriptor to watch. */
	weft_worker_wake(endpoint->worker);
	return 0;
}

void weft_endpoint_stop_listening(struct weft_endpoint *endpoint)
{
	/* First, while the name is still ours. */
	weft_endpoint_stop_listening_locally(endpoint);
	while (endpoint->rail_count) {
		struct weft_listener *listener = endpoint->rails[--endpoint->rail_count].listener;

		listener->transport->ops->close_listener(listener);
		endpoint->worker->domain->budget.overhead -= WEFT_LISTENER_DESCRIPTORS;
	}
	endpoint->listener = NULL;
}

static void weft_endpoint_clear_slot(struct weft_endpoint *endpoint, fi_addr_t index)
{
	struct weft_peer *peer = weft_endpoint_slot(endpoint, index);

	if (!peer)
		return;
	endpoint->slots[index] = NULL;
	weft_peer_put(peer);
}

/* Starts an address probe if a newly inserted address would be guessed to mean a live endpoint. */
static void weft_endpoint_probe_address(struct weft_endpoint *endpoint,
					const struct weft_av_entry *entry)
{
	struct weft_peer *peer;
	bool ambiguous;

	if (!endpoint->by_name.distinct ||
	    !weft_identity_guess(endpoint, &entry->addr, &ambiguous) ||
	    !weft_addr_compare(&entry->addr, &endpoint->name) ||
	    weft_endpoint_resolve(endpoint, entry->index, &peer))
		return;
	peer->naming.seeking = true;
	weft_peer_check_soon(peer);
}

static void weft_endpoint_av_changed(struct weft_av_watcher *watcher,
				     const struct weft_av_entry *entry)
{
	struct weft_endpoint *endpoint = weft_owner(watcher, struct weft_endpoint, watcher);
	struct weft_peer *peer = weft_endpoint_find_peer(endpoint, &entry->addr);

	if (!peer) {
		if (weft_av_at(endpoint->av, entry->index))
			weft_endpoint_probe_address(endpoint, entry);
		return;
	}
	peer->holder->source = FI_ADDR_NOTAVAIL;
	peer->naming.entry = weft_av_at(endpoint->av, entry->index);
	if (peer->naming.entry)
		return;
	weft_endpoint_clear_slot(endpoint, entry->index);
	peer->holder->removed = true;
	if (endpoint->worker->params.av_remove_cleanup && weft_peer_is_hot(peer->holder))
		peer->holder->hot->hang_up_by =
			weft_worker_clock(endpoint->worker) + WEFT_HANG_UP_MAX;
	else if (endpoint->worker->params.av_remove_cleanup && !weft_alias_entry(peer->holder))
		weft_fsm_note_hang_up(&peer->holder->conn);
	weft_peer_check_soon(peer->holder);
}

void weft_endpoint_bind(struct weft_endpoint *endpoint, struct weft_av *av)
{
	endpoint->av = av;
	endpoint->watcher.changed = weft_endpoint_av_changed;
	weft_av_watch(av, &endpoint->watcher);
}

void weft_endpoint_unbind(struct weft_endpoint *endpoint)
{
	for (size_t i = 0; i < endpoint->slot_count; i++)
		weft_endpoint_clear_slot(endpoint, i);
	weft_list_each (node, &endpoint->peers)
		weft_owner(node, struct weft_peer, member)->naming.entry = NULL;
	weft_os_free(endpoint->slots);
	endpoint->slots = NULL;
	endpoint->slot_count = 0;
	if (endpoint->av)
		weft_av_unwatch(endpoint->av, &endpoint->watcher);
	weft_list_remove(&endpoint->full);
	endpoint->cq_full = false;
	endpoint->av = NULL;
}

struct weft_peer *weft_endpoint_find_peer(const struct weft_endpoint *endpoint,
					  const struct weft_addr *address)
{
	weft_hash_each (node, &endpoint->by_address, weft_addr_hash(address)) {
		struct weft_peer *peer = weft_owner(node, struct weft_peer, naming.by_address);

		if (!weft_addr_compare(&peer->address, address))
			return peer;
	}
	return NULL;
}

/* entry is the address's entry in the address vector, or NULL. */
static struct weft_peer *weft_endpoint_add_peer(struct weft_endpoint *endpoint,
						const struct weft_addr *address,
						const struct weft_av_entry *entry)
{
	struct weft_peer *peer = weft_peer_open(endpoint, address, NULL);

	if (!peer)
		return NULL;
	peer->naming.has_address = true;
	peer->naming.entry = entry;
	weft_hash_insert(&endpoint->by_address, &peer->naming.by_address, weft_addr_hash(address));
	return peer;
}

struct weft_peer *weft_endpoint_get_peer(struct weft_endpoint *endpoint,
					 const struct weft_addr *address)
{
	struct weft_peer *peer = weft_endpoint_find_peer(endpoint, address);

	return peer ? peer
		    : weft_endpoint_add_peer(endpoint, address,
					     weft_endpoint_av_entry(endpoint, address));
}

bool weft_endpoint_fill_slot(struct weft_endpoint *endpoint, const struct weft_av_entry *entry,
			     struct weft_peer *peer)
{
	if (entry->index >= endpoint->slot_count) {
		struct weft_peer **slots = weft_array_grow(endpoint->slots, &endpoint->slot_count,
							   entry->index + 1, sizeof(void *));

		if (!slots)
			return false;
		endpoint->slots = slots;
	}
	if (!endpoint->slots[entry->index])
		endpoint->slots[entry->index] = weft_peer_get(peer);
	return true;
}

int weft_endpoint_resolve(struct weft_endpoint *endpoint, fi_addr_t addr, struct weft_peer **peer)
{
	const struct weft_av_entry *entry;

	*peer = weft_endpoint_slot(endpoint, addr);
	if (*peer)
		return 0;
	entry = weft_av_at(endpoint->av, addr);
	if (!entry)
		return -FI_EINVAL;
	*peer = weft_endpoint_find_peer(endpoint, &entry->addr);
	if (!*peer)
		*peer = weft_endpoint_add_peer(endpoint, &entry->addr, entry);
	return *peer && weft_endpoint_fill_slot(endpoint, entry, *peer) ? 0 : -FI_ENOMEM;
}

/* Tells the peers that were holding back that they may go on. */
static void weft_endpoint_unthrottle(struct weft_endpoint *endpoint)
{
	struct weft_list *node;

	while ((node = weft_list_pop(&endpoint->throttled))) {
		struct weft_hot *hot = weft_owner(node, struct weft_hot, throttled);

		weft_stream_hasten_ack(&hot->stream);
		weft_peer_ready(hot->peer);
	}
}

void weft_endpoint_set_credit(struct weft_endpoint *endpoint, enum weft_credit credit)
{
	bool relaxed = credit < endpoint->credit;

	endpoint->credit = credit;
	if (relaxed)
		weft_endpoint_unthrottle(endpoint);
}

void weft_endpoint_review_cq(struct weft_endpoint *endpoint)
{
	const struct weft_params *params = &endpoint->worker->params;
	size_t unread =
		endpoint->bindings[WEFT_BINDING_RECEIVE].cq->count * sizeof(struct weft_completion);
	size_t limit = params->unexpected_cap
			       ? weft_min(params->unexpected_cap, params->unexpected_budget)
			       : params->unexpected_budget;

	limit = weft_max(limit, WEFT_CQ_ALLOWANCE);
	if (!endpoint->cq_full && unread >= limit) {
		endpoint->cq_full = true;
		weft_list_append(&endpoint->worker->full_endpoints, &endpoint->full);
		weft_worker_wake_by(endpoint->worker, endpoint->worker->now);
	} else if (endpoint->cq_full && unread < limit / 2) {
		endpoint->cq_full = false;
		weft_list_remove(&endpoint->full);
		weft_endpoint_unthrottle(endpoint);
	}
}
