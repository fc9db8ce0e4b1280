/*
 * Finds the peer for the first dial of an endpoint that we have not met. It may be the successor of
 * one that has died, or a second live endpoint with the same name. Asking takes time, and meanwhile
 * the dial is rejected as crossed, which makes a live process dial again.
 */
#ifndef WEFT_NEWCOMER_H
#define WEFT_NEWCOMER_H

#include "peer/peer.h"

/* origin is where the dial came from. With NULL, *rejection is changed if it is not just busy. */
struct weft_peer *weft_newcomer_place(struct weft_endpoint *endpoint,
				      const struct weft_hello *hello,
				      const struct weft_addr *origin,
				      enum weft_rejection *rejection);

#endif
