/* A peer's own dials: where they go, whom they expect, and what their answers tell. */
#ifndef WEFT_DIAL_H
#define WEFT_DIAL_H

#include "peer/peer.h"

void weft_dial(struct weft_peer *peer);

/* Whether the address that would be dialed was inserted with FI_FIREWALL_ADDR. */
bool weft_dial_is_forbidden(const struct weft_peer *peer);

/* The events weft_on_connected and weft_on_not_connected, for a dial or an accept. */
void weft_dial_take_connected(struct weft_peer *peer, const uint8_t *hello, size_t size);
void weft_dial_take_not_connected(struct weft_peer *peer, int cause, const uint8_t *hello,
				  size_t size);

/* A dial has had no answer. Returns true if that has settled who is meant, and ended the dials. */
bool weft_dial_take_failure(struct weft_peer *peer, int cause);
/* After a failed dial: chooses the address for the next. */
void weft_dial_choose_route(struct weft_peer *peer);

/* For a peer without a session: sees to it that the right address is dialed, by the right peer. */
void weft_dial_review(struct weft_peer *peer);
/* When that is next needed, or WEFT_NEVER. */
uint64_t weft_dial_due(const struct weft_peer *peer);

#endif
