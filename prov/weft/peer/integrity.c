#include "peer/integrity.h"

#include "peer/dormant.h"
#include "peer/warning.h"
#include "wire/checksum.h"

static bool weft_integrity_is_wanted(const struct weft_peer *peer)
{
	return peer->worker->params.checksum || weft_integrity_is_on(peer);
}

/* Version 1.0 gets a plain accept, whose generation must be in step with that of our dials. */
void weft_integrity_introduce(const struct weft_peer *peer, struct weft_hello *hello)
{
	if (!weft_integrity_is_wanted(peer))
		return;
	hello->generation = weft_hello_widen_generation(hello->generation);
	hello->is_checked = hello->kind != WEFT_HELLO_ACCEPT || weft_integrity_is_on(peer);
	hello->saw_damage = peer->saw_damage && peer->conn.remote && weft_integrity_is_on(peer);
}

bool weft_integrity_refuses(const struct weft_endpoint *endpoint, const struct weft_peer *peer,
			    const struct weft_hello *hello)
{
	bool is_on = peer && weft_peer_terms(peer)->features & WEFT_FEATURE_CHECKSUM;

	if (hello->is_checked)
		return false;
	if (is_on && hello->session == peer->conn.remote)
		return true;
	/* Version 1.0 has no features. An accept must be as checked as the dial that it answers. */
	return hello->features &&
	       (endpoint->worker->params.checksum || (is_on && hello->kind == WEFT_HELLO_ACCEPT));
}

/* Until a session begins and sets its features, the bit only makes our dials checked. */
void weft_integrity_take_demand(struct weft_peer *peer)
{
	struct weft_terms *terms = &peer->hot->terms;

	terms->features = (terms->features & ~WEFT_FEATURE_LEASE) | WEFT_FEATURE_CHECKSUM;
}

/* Both ends may find damage on one link, and each then tells the other. It counts once. */
static void weft_integrity_strike_last(struct weft_peer *peer, uint32_t closed_links)
{
	struct weft_paths *paths = peer->hot->paths;

	if (!paths || !paths->has_last || paths->struck_link == closed_links)
		return;
	paths->struck_link = closed_links;
	weft_paths_strike(peer, paths->last);
}

void weft_integrity_take_hello(struct weft_peer *peer, const struct weft_hello *hello,
			       bool is_first)
{
	if (hello->is_checked)
		weft_integrity_take_demand(peer);
	else if (is_first && peer->worker->params.checksum)
		weft_warn_unchecked(peer);
	if (!hello->saw_damage)
		return;
	weft_fsm_note_damage(&peer->conn);
	weft_integrity_strike_last(peer, peer->link_epoch);
}

void weft_integrity_take_link(struct weft_peer *peer, struct weft_link *link)
{
	link->is_checked = weft_integrity_is_on(peer) && link->transport != peer->worker->local &&
			   !link->transport->is_loopback;
	link->number_next = weft_stamp_first_number(peer->conn.local);
	link->number_expected = weft_stamp_first_number(peer->conn.remote);
	if (link == peer->hot->link)
		peer->saw_damage = false;
}

static void weft_integrity_count(struct weft_endpoint *endpoint, struct fi_weft_counters *counters,
				 const struct weft_transport *transport,
				 const struct weft_addr *from)
{
	counters->checksum_mismatches++;
	if (transport == endpoint->worker->local)
		return;
	endpoint->rails[weft_endpoint_rail_of(endpoint, transport)].mismatches++;
	weft_warn_mismatch(endpoint->worker, transport, from);
}

void weft_integrity_note_mismatch(struct weft_peer *peer, const struct weft_path *path, int cause)
{
	const struct weft_link *link = path ? path->link : peer->hot->link;

	/* The side that finds a mismatch counts it. */
	if (cause != WEFT_CAUSE_PEER_SAW_DAMAGE)
		weft_integrity_count(peer->endpoint, weft_peer_rare_counters(peer), link->transport,
				     &peer->route);
	if (path) {
		weft_paths_strike(peer, weft_path_link_pair(peer, path));
	} else if (link->established) {
		peer->saw_damage = true;
		weft_integrity_strike_last(peer, peer->link_epoch + 1);
	} else if (peer->hot->paths && !weft_peer_is_local(peer)) {
		weft_paths_strike(peer, peer->hot->paths->active);
	}
}

void weft_integrity_note_damaged_dial(struct weft_endpoint *endpoint,
				      const struct weft_connreq *connreq)
{
	weft_integrity_count(endpoint, &endpoint->former, connreq->listener->transport,
			     connreq->origin);
}
