#include "peer/newcomer.h"

#include "peer/alias.h"
#include "peer/connect.h"
#include "peer/dial.h"
#include "peer/identity.h"

/*
 * The shortest challenge. A dead process's last packets can look like an answer, but its link does
 * not last this long unless it is slow. So without an acknowledgement of our PING it takes longer.
 */
#define WEFT_CHALLENGE_MIN (100 * WEFT_MS)
#define WEFT_CHALLENGE_MAX WEFT_SECOND
/* A live peer that we cannot dial will have replaced a broken link within this time. */
#define WEFT_CHALLENGE_UNLINKED (2 * WEFT_SECOND)
/*
 * The most addresses that are probed before a newcomer is accepted. The rest are probed afterwards.
 */
#define WEFT_SEARCH_MAX 64

enum weft_presence {
	WEFT_PRESENCE_OPEN,   /* it is too early to say */
	WEFT_PRESENCE_ALIVE,  /* it has answered on its link */
	WEFT_PRESENCE_SILENT, /* it has a link or is parked, and has not answered */
	WEFT_PRESENCE_GONE,   /* it has no link */
};

/* Starts or continues a challenge. A peer without a link is given the time grace to get one. */
static enum weft_presence weft_newcomer_challenge(struct weft_peer *peer, uint64_t grace)
{
	struct weft_naming *naming = &peer->naming;
	bool linked = peer->conn.state == WEFT_CONN_UP && !peer->hot->link->failure;
	uint64_t waited = peer->worker->now - naming->challenged_at;
	bool fresh = !weft_peer_is_challenged(peer);

	/* Its lack of a link is the budget's doing, and says nothing about it. */
	if (peer->conn.rest && peer->conn.remote)
		return WEFT_PRESENCE_SILENT;
	if (peer->conn.state == WEFT_CONN_LEAVING || (!linked && !grace))
		return WEFT_PRESENCE_GONE;
	if (fresh) {
		waited = 0;
		naming->challenged_at = peer->worker->now;
		naming->seeking = !linked;
		weft_peer_check_soon(peer);
	}
	if (!linked)
		return waited < grace && (peer->conn.remote || naming->seeking)
			       ? WEFT_PRESENCE_OPEN
			       : WEFT_PRESENCE_GONE;
	if (!fresh && peer->conn.link_probes)
		return waited < WEFT_CHALLENGE_MAX ? WEFT_PRESENCE_OPEN : WEFT_PRESENCE_SILENT;
	if (fresh) {
		peer->hot->challenge = peer->hot->stream.sent;
		weft_connect_ping(peer);
	}
	if (waited >= (weft_stream_is_acked(&peer->hot->stream, peer->hot->challenge)
			       ? WEFT_CHALLENGE_MIN
			       : WEFT_CHALLENGE_MAX))
		return WEFT_PRESENCE_ALIVE;
	weft_connect_probe(peer);
	return WEFT_PRESENCE_OPEN;
}

/*
 * Starts an address probe if one is needed, and returns whether it is over. A newcomer must not be
 * reported under an address before we have asked who answers there.
 */
static bool weft_newcomer_has_asked(struct weft_endpoint *endpoint, const struct weft_addr *address)
{
	struct weft_peer *peer = weft_addr_compare(address, &endpoint->name)
					 ? weft_endpoint_get_peer(endpoint, address)
					 : NULL;

	if (!peer || weft_dial_is_forbidden(peer))
		return true;
	/* A guessed alias needs no further probe. */
	if (peer->naming.guessed)
		return true;
	peer = weft_alias_resolve(peer);
	/* The endpoint that is leaving may have a successor there. */
	return peer->conn.state != WEFT_CONN_LEAVING &&
	       weft_newcomer_challenge(peer, WEFT_CHALLENGE_MAX) != WEFT_PRESENCE_OPEN;
}

/*
 * Returns whether the addresses of directed receives have been probed for this newcomer. A newcomer
 * that is not in the address vector may listen at any of them, and once accepted, it could send its
 * message and leave before we had asked there.
 */
static bool weft_newcomer_has_searched(struct weft_endpoint *endpoint,
				       const struct weft_hello *hello,
				       const struct weft_addr *origin)
{
	struct weft_addr location = weft_identity_locate(origin, &hello->name);
	uint64_t waited = endpoint->worker->now - endpoint->searched_at;
	bool searching = endpoint->searched_at && waited < WEFT_CHALLENGE_LIFE, asked = true;
	size_t seen = 0;

	if (weft_endpoint_av_entry(endpoint, &location) ||
	    weft_endpoint_av_entry(endpoint, &hello->name))
		return true;
	/* Addresses that never answer must not keep the newcomer out for ever. */
	if (searching && waited >= WEFT_CHALLENGE_MAX)
		return true;
	weft_list_each (node, &endpoint->unplaced) {
		struct weft_peer *peer = weft_owner(node, struct weft_peer, naming.unplaced);

		if (++seen > WEFT_SEARCH_MAX)
			break;
		if (!weft_list_empty(&peer->receives) && !peer->holder->conn.remote)
			asked &= weft_newcomer_has_asked(endpoint, &peer->address);
	}
	if (asked || !searching)
		endpoint->searched_at = asked ? 0 : endpoint->worker->now;
	return asked;
}

static struct weft_peer *weft_newcomer_open(struct weft_endpoint *endpoint,
					    const struct weft_hello *hello,
					    const struct weft_addr *origin)
{
	struct weft_addr location = weft_identity_locate(origin, &hello->name);

	return weft_peer_open(endpoint, &location, origin);
}

/*
 * The dial came from another host than the one in the newcomer's name, so the name proves nothing.
 */
static struct weft_peer *weft_newcomer_place_indirect(struct weft_endpoint *endpoint,
						      const struct weft_hello *hello,
						      const struct weft_addr *origin,
						      enum weft_rejection *rejection)
{
	struct weft_peer *former = weft_identity_find_predecessor(endpoint, origin, &hello->name);
	struct weft_addr location = weft_identity_locate(origin, &hello->name);
	const struct weft_addr *address =
		weft_endpoint_av_entry(endpoint, &location) ? &location : &hello->name;
	enum weft_presence presence = WEFT_PRESENCE_GONE;

	if (former && former->conn.remote)
		presence = weft_newcomer_challenge(former, WEFT_CHALLENGE_UNLINKED);
	if (former && presence == WEFT_PRESENCE_GONE) {
		former->origin->address = *origin;
		return former;
	}
	if (presence != WEFT_PRESENCE_OPEN && (!weft_endpoint_av_entry(endpoint, address) ||
					       weft_newcomer_has_asked(endpoint, address)))
		return weft_newcomer_open(endpoint, hello, origin);
	*rejection = WEFT_REJECT_CROSSED;
	return NULL;
}

/*
 * The newcomer gets the peer at its name, unless a live endpoint is already known by that address.
 */
static struct weft_peer *weft_newcomer_place_direct(struct weft_peer *named,
						    const struct weft_hello *hello,
						    const struct weft_addr *origin,
						    enum weft_rejection *rejection)
{
	struct weft_peer *holder = named->holder;

	if (holder->conn.remote && (!named->naming.guessed || named->naming.reported)) {
		enum weft_presence presence = weft_newcomer_challenge(holder, 0);

		if (presence == WEFT_PRESENCE_OPEN) {
			*rejection = WEFT_REJECT_CROSSED;
			return NULL;
		}
		if (presence == WEFT_PRESENCE_ALIVE || !holder->naming.proven)
			return weft_newcomer_open(named->endpoint, hello, origin);
		if (holder != named)
			weft_connect_tear_down(holder,
					       weft_fsm_end(&holder->conn, holder->worker->now,
							    FI_WEFT_RESTARTED));
	}
	if (holder != named)
		weft_alias_split(named);
	named->naming.proven = true;
	return named;
}

struct weft_peer *weft_newcomer_place(struct weft_endpoint *endpoint,
				      const struct weft_hello *hello,
				      const struct weft_addr *origin,
				      enum weft_rejection *rejection)
{
	bool direct = weft_addr_same_host(origin, &hello->name) &&
		      weft_addr_compare(&hello->name, &endpoint->name);
	struct weft_peer *named;

	/* Unless it is enabled, the endpoint accepts dials only for peers that it already has. */
	if (endpoint->state != WEFT_ENDPOINT_ENABLED) {
		named = direct ? weft_endpoint_find_peer(endpoint, &hello->name) : NULL;
		return named && named->holder == named ? named : NULL;
	}
	if (!weft_newcomer_has_searched(endpoint, hello, origin)) {
		*rejection = WEFT_REJECT_CROSSED;
		return NULL;
	}
	if (!direct)
		return weft_newcomer_place_indirect(endpoint, hello, origin, rejection);
	named = weft_endpoint_get_peer(endpoint, &hello->name);
	return named ? weft_newcomer_place_direct(named, hello, origin, rejection) : NULL;
}
