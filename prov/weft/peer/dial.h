/* A peer's own dials: where they go, whom they expect, and what their answers tell. */
#ifndef WEFT_DIAL_H
#define WEFT_DIAL_H

#include "peer/peer.h"

void weft_dial(struct weft_peer *peer);

/* Whether the address that would be dialed was inserted with FI_FIREWALL_ADDR. */
bool weft_dial_is_forbidden(const struct weft_peer *peer);

/* What the core says of the peer's link while it is not established. */
void weft_dial_take_connected(struct weft_peer *peer, const struct weft_cm_event *event);
void weft_dial_take_down(struct weft_peer *peer, const struct weft_cm_event *event);

/* A dial has had no answer. Returns true if that has settled who is meant, and ended the dials. */
bool weft_dial_take_failure(struct weft_peer *peer, int cause);
/* After a failed dial: chooses the address for the next. */
void weft_dial_choose_route(struct weft_peer *peer);

/* For a peer without a session: sees to it that the right address is dialed, by the right peer. */
void weft_dial_review(struct weft_peer *peer);
/* When that is next needed, or WEFT_NEVER. */
uint64_t weft_dial_due(const struct weft_peer *peer);

#endif
