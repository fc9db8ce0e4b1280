/*
 * Which remote endpoint a peer stands for. An endpoint is identified by its random id (its
 * incarnation) together with the name that it declares, and has one peer that holds the session,
 * however many addresses lead to it. A peer is either made for an address, and learns its endpoint
 * from the answer to its dial, or made for an incoming dial, and then has no address.
 */
#ifndef WEFT_IDENTITY_H
#define WEFT_IDENTITY_H

#include "peer/peer.h"

/* Whether the hello is from this very endpoint. */
bool weft_identity_is_own(const struct weft_endpoint *endpoint, const struct weft_hello *hello);
/* The peer of the hello's sender, or NULL. dialed is the peer whose dial it answers, or NULL. */
struct weft_peer *weft_identity_find(const struct weft_endpoint *endpoint,
				     const struct weft_hello *hello, struct weft_peer *dialed);

/*
 * Records that the peer stands for the hello's sender. No other peer may stand for that endpoint.
 */
void weft_identity_adopt(struct weft_peer *peer, const struct weft_hello *hello);
/* The peer's session has ended: its declared name no longer counts as a live endpoint's. */
void weft_identity_retire(struct weft_peer *peer);
/* Retires the peer, and forgets which endpoint it stood for. */
void weft_identity_forget(struct weft_peer *peer);

/*
 * The location of a peer without an address: the host that its dial came from, with its name's
 * port.
 */
struct weft_addr weft_identity_locate(const struct weft_addr *origin, const struct weft_addr *name);

/* Whether an endpoint that we know under another address declares this one as its name. */
bool weft_identity_is_declared(const struct weft_endpoint *endpoint,
			       const struct weft_addr *address);

/*
 * Returns the peer with a session that an unanswered address must mean: the one located there, or
 * else the one that declares it. NULL if there is none, or if there are several, as *ambiguous
 * says.
 */
struct weft_peer *weft_identity_guess(const struct weft_endpoint *endpoint,
				      const struct weft_addr *address, bool *ambiguous);

/* Whether the peer has no session, and has left unexpected messages that no address leads to. */
bool weft_identity_is_orphan(const struct weft_peer *peer);
/* The only orphan that was located at the address, or else declared it; or NULL. */
struct weft_peer *weft_identity_guess_orphan(const struct weft_endpoint *endpoint,
					     const struct weft_addr *address);

/* The peer without an address that a newcomer from this origin may be the successor of, or NULL. */
struct weft_peer *weft_identity_find_predecessor(const struct weft_endpoint *endpoint,
						 const struct weft_addr *origin,
						 const struct weft_addr *name);

/*
 * Whether an endpoint with the same name has connected since the peer's dial began. The answer to
 * that dial may then be from a predecessor that has died since.
 */
bool weft_identity_is_overtaken(const struct weft_peer *peer);

/*
 * A session has begun with an endpoint that may have other addresses. Has the addresses in
 * endpoint->unplaced probed, since it may be listening at one of them.
 */
void weft_identity_note_arrival(struct weft_endpoint *endpoint);

#endif
