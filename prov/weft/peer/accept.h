/* Answers the dials that reach an endpoint's listener. */
#ifndef WEFT_ACCEPT_H
#define WEFT_ACCEPT_H

#include "peer/endpoint.h"

/* Finds the dialer's peer and accepts the dial. Returns WEFT_REJECT_NONE, or why to reject it. */
enum weft_rejection weft_accept_take_dial(struct weft_endpoint *endpoint,
					  const struct weft_connreq *connreq);

/* The link that we accepted for the peer is connected. */
void weft_accept_take_connected(struct weft_peer *peer);

#endif
