/*
 * Who a peer is. An endpoint is its random id together with the name that it declares, and has one
 * peer, which holds the session, however many addresses lead to it. A peer is made for an address
 * and learns its endpoint from the answer to its dial, or it is made for a dial that came in.
 */
#ifndef WEFT_IDENTITY_H
#define WEFT_IDENTITY_H

#include "peer/peer.h"

bool weft_identity_is_own(const struct weft_endpoint *endpoint, const struct weft_hello *hello);
/* Whether the hello is from the endpoint that the peer last met. */
bool weft_identity_is(const struct weft_peer *peer, const struct weft_hello *hello);
/* The peer of the hello's sender, or NULL. dialed is the peer whose dial it answers, or NULL. */
struct weft_peer *weft_identity_find(const struct weft_endpoint *endpoint,
				     const struct weft_hello *hello, struct weft_peer *dialed);

/* Makes the hello's sender the peer's endpoint. It must be no other peer's. */
void weft_identity_adopt(struct weft_peer *peer, const struct weft_hello *hello);
/* Its session has ended, so its name no longer points to a live endpoint. */
void weft_identity_retire(struct weft_peer *peer);
void weft_identity_forget(struct weft_peer *peer);

/* Where a peer without an address would listen: the host of its dial, and its declared port. */
struct weft_addr weft_identity_locate(const struct weft_addr *origin, const struct weft_addr *name);

/* Whether an endpoint that is met elsewhere declares this address. */
bool weft_identity_is_declared(const struct weft_endpoint *endpoint,
			       const struct weft_addr *address);

/*
 * The live peer that an address which leads nowhere must mean: the one located there, or else the
 * one that declares it. NULL if there is none, or if there are several, as *ambiguous then says.
 */
struct weft_peer *weft_identity_guess(const struct weft_endpoint *endpoint,
				      const struct weft_addr *address, bool *ambiguous);

/* Whether the peer has gone, and has left messages that no address leads to. */
bool weft_identity_is_orphan(const struct weft_peer *peer);
/* The one such peer that was located at the address, or else declared it; or NULL. */
struct weft_peer *weft_identity_guess_orphan(const struct weft_endpoint *endpoint,
					     const struct weft_addr *address);

/* The peer without an address that a newcomer from this origin may be the successor of, or NULL. */
struct weft_peer *weft_identity_find_predecessor(const struct weft_endpoint *endpoint,
						 const struct weft_addr *origin,
						 const struct weft_addr *name);

/* Whether a namesake has come since the peer's dial began, so that the answer may be a dead one's.
 */
bool weft_identity_is_overtaken(const struct weft_peer *peer);

/* A session has begun whose endpoint may be the one at any address that a receive names. */
void weft_identity_note_arrival(struct weft_endpoint *endpoint);

#endif
