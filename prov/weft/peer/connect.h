/* Feeds a peer's events to the state machine, and carries its verdicts out. */
#ifndef WEFT_CONNECT_H
#define WEFT_CONNECT_H

#include "peer/peer.h"

/* Dials, pings or gives up as is due, and sets the peer's timer. */
void weft_connect_review(struct weft_peer *peer);

/* Accepts a request, or returns the reason to reject it. */
enum weft_rejection weft_connect_request(struct weft_peer *peer, struct fi_info *request,
					 const struct weft_hello *hello);

/* What the core says of the peer's link while it is not established. */
void weft_connect_established(struct weft_peer *peer, const struct weft_notice *notice);
void weft_connect_refused(struct weft_peer *peer, const struct weft_notice *notice);

/* Closes the link at once: because it has failed, or without a word, because we choose to. */
void weft_connect_break(struct weft_peer *peer, int cause);
void weft_connect_drop(struct weft_peer *peer);

void weft_connect_goodbye(struct weft_peer *peer);
void weft_connect_give_up(struct weft_peer *peer, int cause);

/* Whether a closing endpoint has more for the peer than a goodbye. */
bool weft_connect_is_vital(const struct weft_peer *peer);

/* Fills in the hello that every answer and dial of this port starts from. */
void weft_connect_greet(const struct weft_port *port, enum weft_hello_kind kind,
			struct weft_hello *hello);

#endif
