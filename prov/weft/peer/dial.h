/*
 * Outgoing dials: which address they go to, which name they expect, and what their answers reveal.
 */
#ifndef WEFT_DIAL_H
#define WEFT_DIAL_H

#include "peer/handshake.h"

/*
 * Starts a dial, or an address probe, to peer->route or on the active path, or queues it for the
 * budget. A failure goes to weft_connect_fail.
 */
void weft_dial(struct weft_peer *peer);

/* Whether the address that would be dialed was inserted with FI_FIREWALL_ADDR. */
bool weft_dial_is_forbidden(const struct weft_peer *peer);

/* Handles the events weft_on_connected and weft_on_not_connected, for a dial. */
void weft_dial_take_outcome(struct weft_peer *peer, struct weft_dial_outcome *outcome);

/*
 * A dial has failed without a hello in answer. Returns true if the peer needs no more dials,
 * because it has become a guessed alias or has been given up.
 */
bool weft_dial_take_failure(struct weft_peer *peer, int cause);
/* After a failed dial: chooses the address for the next. */
void weft_dial_choose_route(struct weft_peer *peer);

/*
 * For a peer without a session: keeps endpoint->unplaced current, splits off aliases that can no
 * longer be trusted, and falls back on a guess if a dial stays unanswered.
 */
void weft_dial_review(struct weft_peer *peer);
/* When weft_dial_review is next needed, or WEFT_NEVER. */
uint64_t weft_dial_due(const struct weft_peer *peer);

/*
 * Whether a local dial or accept that has failed is worth another attempt. A link of the
 * network would last, so a local transport that is only busy is waited for, for about two seconds.
 */
bool weft_dial_retries_local(const struct weft_peer *peer, int cause);

#endif
