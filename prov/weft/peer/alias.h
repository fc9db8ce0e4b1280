/*
 * Several addresses for one remote endpoint. Each address has a peer, and one of those, the holder,
 * has the session. The others are its aliases: they have no link and no work, and redirect sends
 * and receives to the holder.
 *
 * An alias is proven when a dial to its address was answered by that endpoint. It is guessed when
 * nobody has ever answered there, and just one live endpoint is located there or declares it.
 */
#ifndef WEFT_ALIAS_H
#define WEFT_ALIAS_H

#include "peer/peer.h"

/* Makes peer, which has no session, a proven alias: the holder's endpoint has answered its dial. */
void weft_alias_prove(struct weft_peer *peer, struct weft_peer *holder);

/*
 * Guesses which endpoint is meant by an address that does not answer. Returns true if the peer is
 * now an alias, or has been given up because several endpoints fit.
 */
bool weft_alias_guess(struct weft_peer *peer);

/*
 * Gives a holder without an address a guessed alias: its location or its name, if that is in the
 * address vector and means no other endpoint.
 */
void weft_alias_claim(struct weft_peer *holder);

/* From now on the holder is dialed at its own address, and not at an alias's. */
void weft_alias_restore_route(struct weft_peer *holder);
/* Makes an alias independent again, with the queued work that was posted to its address. */
void weft_alias_split(struct weft_peer *alias);
/* Splits off every alias that has an address, except the guessed ones if keep_guessed is set. */
void weft_alias_split_all(struct weft_peer *holder, bool keep_guessed);

/*
 * The holder's endpoint has declared a name other than its address. Stops a real dial to that name,
 * and undoes an unreported guess that the name means another endpoint.
 */
void weft_alias_review_name(struct weft_peer *holder);

/* The address vector's entry for the holder or any of its aliases, or NULL. */
const struct weft_av_entry *weft_alias_entry(const struct weft_peer *holder);

/*
 * The address by which errors name a holder: its route, unless that is only a guess from where its
 * dial came, and the application has another.
 */
const struct weft_addr *weft_alias_shown(const struct weft_peer *holder);
/* The address to report with FI_SOURCE_ERR: once inserted, it leads to this peer and no other. */
const struct weft_addr *weft_alias_introduce(struct weft_peer *holder);

/* Whether a posted receive names the peer, under any address. */
bool weft_alias_is_awaited(const struct weft_peer *holder);

/* After an inconclusive dial: sets holder->route to the next of its proven addresses. */
void weft_alias_next_route(struct weft_peer *holder);

/*
 * Returns the peer that takes new work for this peer's address: its holder. An alias whose holder
 * has neither a session nor work is split off first, so that its own address is dialed.
 */
static inline struct weft_peer *weft_alias_resolve(struct weft_peer *peer)
{
	const struct weft_peer *holder = peer->holder;

	if (weft_unlikely(holder != peer) && !holder->conn.remote && !weft_peer_has_ops(holder))
		weft_alias_split(peer);
	return peer->holder;
}

/* node is in a holder's list of aliases. */
static inline struct weft_peer *weft_alias_at(const struct weft_list *node)
{
	return weft_owner(node, struct weft_peer, naming.alias);
}

#endif
