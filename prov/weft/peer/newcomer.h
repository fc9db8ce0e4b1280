/*
 * Finds the peer for the first dial of a newcomer: an endpoint that we have not met. It may be the
 * successor of one that has died, or a second live endpoint with the same name. To find out, the
 * old peer is challenged: with a link probe if it has a link, and otherwise with a dial. Meanwhile
 * the newcomer's dial is rejected as crossed, which makes a live process dial again.
 */
#ifndef WEFT_NEWCOMER_H
#define WEFT_NEWCOMER_H

#include "peer/peer.h"

/*
 * Returns the peer for a dial that came from origin, or NULL to reject it. *rejection is then set
 * to WEFT_REJECT_CROSSED if an answer is still awaited, and is otherwise left alone.
 */
struct weft_peer *weft_newcomer_place(struct weft_endpoint *endpoint,
				      const struct weft_hello *hello,
				      const struct weft_addr *origin,
				      enum weft_rejection *rejection);

#endif
