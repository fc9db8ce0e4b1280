/*
 * Several addresses for one endpoint. Each address has a peer, and one peer holds the session. The
 * others are its aliases: they have no link and no work, and lead sends and receives to it.
 *
 * An alias is proven when a dial to its address was answered by that endpoint. It is guessed when
 * nobody has ever answered there, and just one live endpoint is located there or declares it.
 */
#ifndef WEFT_ALIAS_H
#define WEFT_ALIAS_H

#include "peer/peer.h"

/* The peer, which has no session, has been answered by the holder's endpoint. */
void weft_alias_prove(struct weft_peer *peer, struct weft_peer *holder);

/* For a peer whose dial leads nowhere. Returns whether it is now an alias, or has been given up. */
bool weft_alias_guess(struct weft_peer *peer);

/* Gives a peer without an address the one under which the address vector has it, if that is free.
 */
void weft_alias_claim(struct weft_peer *holder);

/* Makes it a peer of its own again, with the queued work that was posted to its address. */
void weft_alias_split(struct weft_peer *alias);
void weft_alias_split_all(struct weft_peer *holder, bool keep_guessed);

/* The holder has declared its name: what was assumed of that address may no longer hold. */
void weft_alias_review_name(struct weft_peer *holder);

/* The address vector's entry for any address of the peer, or NULL. */
const struct weft_av_entry *weft_alias_entry(const struct weft_peer *holder);
/* The same for a completion's source: it may guess an address, which then stays the peer's. */
const struct weft_av_entry *weft_alias_identify(struct weft_peer *holder);

/* An address that leads to this peer and to no other if the application inserts it. */
const struct weft_addr *weft_alias_introduce(struct weft_peer *holder);

/* Whether a posted receive names the peer, under any address. */
bool weft_alias_is_awaited(const struct weft_peer *holder);

/* After a dial that told nothing: turns to the next address that is proven to lead to the peer. */
void weft_alias_next_route(struct weft_peer *holder);

/* The peer that takes new work for an address. Without a session, an address speaks for itself. */
static inline struct weft_peer *weft_alias_carrier(struct weft_peer *peer)
{
	const struct weft_peer *holder = peer->identity;

	if (weft_unlikely(holder != peer) && !holder->conn.remote && !weft_peer_has_ops(holder))
		weft_alias_split(peer);
	return peer->identity;
}

/* node is in a holder's list of aliases. */
static inline struct weft_peer *weft_alias_at(const struct weft_list *node)
{
	return weft_owner(node, struct weft_peer, naming.alias);
}

#endif
