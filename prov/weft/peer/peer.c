#include "peer/peer.h"

#include "peer/alias.h"
#include "peer/dormant.h"
#include "peer/identity.h"
#include "peer/paths.h"
#include "peer/stats.h"

/* Only ops is initialized: no other list is read while a peer has no link or operation. */
const struct weft_hot weft_cold = { .ops = { (void *)&weft_cold.ops, (void *)&weft_cold.ops } };

static struct weft_transport *weft_peer_choose_transport(const struct weft_endpoint *endpoint,
							 const struct weft_addr *address)
{
	struct weft_transport *transport = endpoint->worker->transports;

	while (transport->ops->reaches && !transport->ops->reaches(&endpoint->name, address))
		transport = transport->next;
	return transport;
}

struct weft_peer *weft_peer_open(struct weft_endpoint *endpoint, const struct weft_addr *address,
				 const struct weft_addr *origin)
{
	struct weft_peer *peer =
		weft_os_zalloc(sizeof(*peer) + (origin ? sizeof(*peer->origin) : 0));

	if (!peer)
		return NULL;
	if (origin)
		peer->origin->address = *origin;
	peer->endpoint = endpoint;
	peer->worker = endpoint->worker;
	peer->transport = origin ? endpoint->listener->transport
				 : weft_peer_choose_transport(endpoint, address);
	peer->holder = peer;
	peer->source = FI_ADDR_NOTAVAIL;
	peer->address = *address;
	peer->route = *address;
	weft_fsm_set_session(&peer->conn, weft_endpoint_new_session(endpoint));
	peer->hot = (struct weft_hot *)&weft_cold;
	weft_list_init(&peer->receives);
	weft_list_init(&peer->naming.aliases);
	weft_list_init(&peer->naming.alias);
	weft_list_init(&peer->naming.unplaced);
	weft_timer_init(&peer->timer);
	weft_timer_init(&peer->far_timer);
	weft_list_append(&endpoint->peers, &peer->member);
	/* The timer frees the peer if it is never used. */
	weft_peer_advance_timer(peer);
	return peer;
}

bool weft_peer_attach_hot(struct weft_peer *peer)
{
	struct weft_hot *hot = weft_pool_get(&peer->worker->hot_parts);

	if (!hot)
		return false;
	*hot = (struct weft_hot){ .peer = peer };
	for (size_t i = 0; i < WEFT_PENDING_QUEUES; i++)
		weft_list_init(&hot->queues[i]);
	weft_list_init(&hot->ops);
	weft_list_init(&hot->unacked);
	weft_list_init(&hot->withheld);
	weft_list_init(&hot->ready);
	weft_list_init(&hot->throttled);
	weft_list_init(&hot->coalescer.node);
	weft_list_init(&hot->admission);
	peer->hot = hot;
	if (peer->dormant)
		weft_dormant_restore(peer);
	return true;
}

void weft_peer_cool(struct weft_peer *peer)
{
	struct weft_hot *hot = peer->hot;

	if (!weft_peer_is_hot(peer) || weft_peer_has_ops(peer))
		return;
	if (peer->conn.state != WEFT_CONN_IDLE &&
	    !(weft_dormant_is_possible(peer) && weft_dormant_save(peer)))
		return;
	weft_paths_close(peer);
	weft_assert(!hot->link && !weft_stream_is_busy(&hot->stream));
	weft_assert(!peer->conn.remote == !peer->dormant && weft_list_empty(&hot->admission));
	weft_assert(!hot->load.queued && !hot->load.started && !hot->load.copied && !hot->wire_ids);
	weft_list_cut(&hot->ready);
	weft_list_cut(&hot->throttled);
	weft_list_cut(&hot->coalescer.node);
	weft_pool_put(&peer->worker->hot_parts, hot);
	peer->hot = (struct weft_hot *)&weft_cold;
}

void weft_peer_free(struct weft_peer *peer)
{
	struct weft_endpoint *endpoint = peer->endpoint;

	weft_stats_log_leaver(peer);
	weft_peer_cool(peer);
	weft_assert(!weft_peer_is_hot(peer) && !peer->dormant);
	if (peer->holder != peer)
		weft_peer_put(peer->holder);
	if (peer->naming.has_address)
		weft_hash_remove(&endpoint->by_address, &peer->naming.by_address);
	weft_identity_forget(peer);
	weft_list_cut(&peer->naming.alias);
	weft_list_cut(&peer->naming.unplaced);
	weft_worker_set_far_timer(peer->worker, &peer->far_timer, WEFT_NEVER);
	weft_stats_add_counted(&endpoint->former, peer);
	weft_worker_set_timer(peer->worker, &peer->timer, WEFT_NEVER);
	weft_worker_forget_node(peer->worker, &peer->member);
	weft_list_cut(&peer->member);
	weft_history_fini(&peer->history);
	weft_os_free(peer->rare_counters);
	weft_os_free(peer);
}

struct fi_weft_counters *weft_peer_make_rare_counters(struct weft_peer *peer)
{
	peer->rare_counters = weft_os_zalloc(sizeof(*peer->rare_counters));
	return peer->rare_counters ? peer->rare_counters : &peer->endpoint->former;
}

/* Reads and DATA must assume the same round trip, or one would crowd the other out. */
void weft_peer_seed_bulk(struct weft_peer *peer)
{
	struct weft_hot *hot = peer->hot;

	if (!hot->bulk)
		return;
	hot->bulk->reads.round_trip = hot->terms.round_trip;
	hot->bulk->data.round_trip = hot->terms.round_trip;
}

struct weft_bulk *weft_peer_bulk(struct weft_peer *peer)
{
	if (!peer->hot->bulk) {
		peer->hot->bulk = weft_os_zalloc(sizeof(*peer->hot->bulk));
		weft_peer_seed_bulk(peer);
	}
	return peer->hot->bulk;
}

void weft_peer_advance_timer(struct weft_peer *peer)
{
	uint64_t due = peer->worker->now + WEFT_TIMER_SOON;

	/* The peer has been quiet, so it is probably not cached, and traffic is about to follow. */
	weft_peer_prefetch(peer);
	weft_peer_prefetch_hot(peer);
	peer->timer_is_soon = true;
	if (due < peer->timer.due)
		weft_worker_set_timer(peer->worker, &peer->timer, due);
}

void weft_peer_announce(const struct weft_peer *peer, const struct fi_cq_tagged_entry *entry)
{
	const struct weft_binding *binding = &peer->endpoint->bindings[WEFT_BINDING_RECEIVE];

	if (weft_peer_is_stranger(peer))
		weft_binding_write_error(binding, entry, FI_ADDR_NOTAVAIL, FI_WEFT_NO_SOURCE,
					 weft_alias_introduce(peer->holder), 0);
	else
		weft_binding_write(binding, entry, weft_peer_source(peer));
}
