#include "peer/identity.h"

#include "peer/alias.h"
#include "peer/connect.h"

/* The most peers with one name that a search for a predecessor looks at. */
#define WEFT_PREDECESSOR_SCAN 16

static uint64_t weft_identity_hash(const struct weft_hello *hello)
{
	return weft_hash_mix(0, weft_session_incarnation(hello->session));
}

bool weft_identity_is_own(const struct weft_endpoint *endpoint, const struct weft_hello *hello)
{
	return weft_session_incarnation(hello->session) ==
		       weft_session_incarnation(endpoint->session) &&
	       !weft_addr_compare(&hello->name, &endpoint->name);
}

/* Whether the hello is from the endpoint that the peer last met. */
static bool weft_identity_is(const struct weft_peer *peer, const struct weft_hello *hello)
{
	return peer->naming.incarnation == weft_session_incarnation(hello->session) &&
	       !weft_addr_compare(&peer->naming.name, &hello->name);
}

/* Most peers' address is their name. by_address finds those, so they are left out of
 * by_incarnation. */
static bool weft_identity_is_at_name(const struct weft_peer *peer)
{
	return peer->naming.has_address && !weft_addr_compare(&peer->address, &peer->naming.name);
}

struct weft_peer *weft_identity_find(const struct weft_endpoint *endpoint,
				     const struct weft_hello *hello, struct weft_peer *dialed)
{
	struct weft_peer *named = dialed;

	if (!named || !named->naming.has_address ||
	    weft_addr_compare(&named->address, &hello->name))
		named = weft_endpoint_find_peer(endpoint, &hello->name);
	if (named && weft_identity_is(named, hello))
		return named;
	weft_hash_each (node, &endpoint->by_incarnation, weft_identity_hash(hello)) {
		struct weft_peer *peer = weft_owner(node, struct weft_peer, naming.by_incarnation);

		if (weft_identity_is(peer, hello))
			return peer;
	}
	return NULL;
}

struct weft_addr weft_identity_locate(const struct weft_addr *origin, const struct weft_addr *name)
{
	struct weft_addr location = *origin;

	memcpy(location.port, name->port, sizeof(location.port));
	return location;
}

void weft_identity_retire(struct weft_peer *peer)
{
	if (peer->naming.declared)
		weft_hash_remove(&peer->endpoint->by_name, &peer->naming.by_name);
	peer->naming.declared = false;
	peer->naming.answered_at = 0;
}

void weft_identity_forget(struct weft_peer *peer)
{
	struct weft_naming *naming = &peer->naming;

	weft_identity_retire(peer);
	if (!naming->incarnation)
		return;
	if (!weft_identity_is_at_name(peer))
		weft_hash_remove(&peer->endpoint->by_incarnation, &naming->by_incarnation);
	if (!naming->has_address) {
		weft_hash_remove(&peer->endpoint->by_origin, &peer->origin->by_origin);
		weft_hash_remove(&peer->endpoint->by_last_name, &peer->origin->by_last_name);
	}
	naming->incarnation = 0;
}

static void weft_identity_declare(struct weft_peer *peer)
{
	struct weft_naming *naming = &peer->naming;

	naming->declared = true;
	naming->renumber = true;
	weft_hash_insert(&peer->endpoint->by_name, &naming->by_name, weft_addr_hash(&naming->name));
	weft_alias_review_name(peer);
}

static void weft_identity_distrust(struct weft_peer *other, const struct weft_peer *newcomer)
{
	if (other->conn.remote || !other->naming.declared ||
	    weft_addr_compare(&other->naming.name, &newcomer->naming.name))
		return;
	other->naming.answered_at = 0;
	if (other->conn.state == WEFT_CONN_DIALING && !other->naming.probing_address)
		weft_connect_drop(other);
}

/*
 * A new endpoint may be the successor of one that answered under the same name at another address:
 * on the new one's host, or anywhere if the new one is at its name. A real dial to that address
 * would end our new session, so the old answer is discarded and the address is probed first.
 */
static void weft_identity_distrust_namesakes(const struct weft_peer *peer)
{
	bool is_at_name = !weft_addr_compare(&peer->address, &peer->naming.name);
	struct weft_peer *located =
		peer->naming.has_address ? NULL
					 : weft_endpoint_find_peer(peer->endpoint, &peer->address);
	size_t seen = 0;

	if (located)
		weft_identity_distrust(located, peer);
	weft_hash_each (node, &peer->endpoint->by_name, weft_addr_hash(&peer->naming.name)) {
		struct weft_peer *other = weft_owner(node, struct weft_peer, naming.by_name);

		if (++seen > WEFT_PREDECESSOR_SCAN)
			break;
		if (is_at_name || weft_addr_same_host(&other->address, &peer->address))
			weft_identity_distrust(other, peer);
	}
}

void weft_identity_adopt(struct weft_peer *peer, const struct weft_hello *hello)
{
	struct weft_naming *naming = &peer->naming;
	struct weft_endpoint *endpoint = peer->endpoint;

	if (!weft_identity_is(peer, hello)) {
		/* A successor from the same host under the same name inherits the guesses. */
		weft_alias_split_all(peer, !naming->has_address);
		weft_identity_forget(peer);
		naming->incarnation = weft_session_incarnation(hello->session);
		naming->name = hello->name;
		naming->deserted = false;
		weft_identity_distrust_namesakes(peer);
		if (!weft_identity_is_at_name(peer))
			weft_hash_insert(&endpoint->by_incarnation, &naming->by_incarnation,
					 weft_identity_hash(hello));
		if (!naming->has_address) {
			weft_hash_insert(&endpoint->by_origin, &peer->origin->by_origin,
					 weft_addr_hash(&peer->address));
			weft_hash_insert(&endpoint->by_last_name, &peer->origin->by_last_name,
					 weft_addr_hash(&naming->name));
		}
	}
	if (!naming->declared && !weft_identity_is_at_name(peer))
		weft_identity_declare(peer);
}

bool weft_identity_is_declared(const struct weft_endpoint *endpoint,
			       const struct weft_addr *address)
{
	return weft_hash_find(&endpoint->by_name, weft_addr_hash(address));
}

/* Adds a candidate to a search for a unique match. Returns false if it is the second. */
static bool weft_identity_consider(struct weft_peer *peer, struct weft_peer **found,
				   bool *ambiguous)
{
	*ambiguous = *found;
	*found = *ambiguous ? NULL : peer;
	return !*ambiguous;
}

struct weft_peer *weft_identity_guess(const struct weft_endpoint *endpoint,
				      const struct weft_addr *address, bool *ambiguous)
{
	uint64_t hash = weft_addr_hash(address);
	struct weft_peer *found = NULL;

	*ambiguous = false;
	weft_hash_each (node, &endpoint->by_origin, hash) {
		struct weft_peer *peer = weft_owner(node, struct weft_peer, origin[0].by_origin);

		if (peer->conn.remote && !weft_addr_compare(&peer->address, address) &&
		    !weft_identity_consider(peer, &found, ambiguous))
			return NULL;
	}
	if (found)
		return found;
	weft_hash_each (node, &endpoint->by_name, hash) {
		struct weft_peer *peer = weft_owner(node, struct weft_peer, naming.by_name);

		if (peer->conn.remote && !weft_addr_compare(&peer->naming.name, address) &&
		    !weft_identity_consider(peer, &found, ambiguous))
			return NULL;
	}
	return found;
}

bool weft_identity_is_orphan(const struct weft_peer *peer)
{
	return !peer->naming.has_address && !peer->conn.remote && !weft_peer_has_ops(peer) &&
	       weft_list_empty(&peer->naming.aliases) && peer->counters.unexpected_depth;
}

struct weft_peer *weft_identity_guess_orphan(const struct weft_endpoint *endpoint,
					     const struct weft_addr *address)
{
	uint64_t hash = weft_addr_hash(address);
	struct weft_peer *found = NULL;
	bool ambiguous;

	weft_hash_each (node, &endpoint->by_origin, hash) {
		struct weft_peer *peer = weft_owner(node, struct weft_peer, origin[0].by_origin);

		if (weft_identity_is_orphan(peer) && !weft_addr_compare(&peer->address, address) &&
		    !weft_identity_consider(peer, &found, &ambiguous))
			return NULL;
	}
	if (found)
		return found;
	weft_hash_each (node, &endpoint->by_last_name, hash) {
		struct weft_peer *peer = weft_owner(node, struct weft_peer, origin[0].by_last_name);

		if (weft_identity_is_orphan(peer) &&
		    !weft_addr_compare(&peer->naming.name, address) &&
		    !weft_identity_consider(peer, &found, &ambiguous))
			return NULL;
	}
	return found;
}

struct weft_peer *weft_identity_find_predecessor(const struct weft_endpoint *endpoint,
						 const struct weft_addr *origin,
						 const struct weft_addr *name)
{
	struct weft_addr location = weft_identity_locate(origin, name);
	struct weft_peer *found = NULL;
	size_t seen = 0;

	weft_hash_each (node, &endpoint->by_origin, weft_addr_hash(&location)) {
		struct weft_peer *peer = weft_owner(node, struct weft_peer, origin[0].by_origin);

		if (++seen > WEFT_PREDECESSOR_SCAN)
			break;
		if (weft_addr_compare(&peer->address, &location) ||
		    weft_addr_compare(&peer->naming.name, name))
			continue;
		if (!found ||
		    (found->conn.state == WEFT_CONN_UP && peer->conn.state != WEFT_CONN_UP))
			found = peer;
	}
	return found;
}

bool weft_identity_is_overtaken(const struct weft_peer *peer)
{
	const struct weft_addr *name = &peer->naming.name;
	const struct weft_peer *rivals[] = {
		weft_identity_is_at_name(peer) ? peer
					       : weft_endpoint_find_peer(peer->endpoint, name),
		weft_identity_find_predecessor(peer->endpoint, &peer->address, name),
	};

	for (size_t i = 0; i < weft_count(rivals); i++) {
		if (rivals[i] && rivals[i]->conn.remote &&
		    rivals[i]->conn.since >= peer->conn.since)
			return true;
	}
	return false;
}

void weft_identity_note_arrival(struct weft_endpoint *endpoint)
{
	struct weft_list *node;

	endpoint->arrivals++;
	while ((node = weft_list_pop(&endpoint->unplaced)))
		weft_peer_check_soon(weft_owner(node, struct weft_peer, naming.unplaced));
}
