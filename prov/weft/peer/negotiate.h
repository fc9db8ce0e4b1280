/* The SETTINGS frame, which is the first of a session each way if both sides have that feature. */
#ifndef WEFT_NEGOTIATE_H
#define WEFT_NEGOTIATE_H

#include "peer/peer.h"
#include "wire/frame.h"

/*
 * Writes ours if it is due, and the peer knows of the session. Until then no operation starts;
 * without memory, the peer's pump tries again.
 */
void weft_negotiate(struct weft_peer *peer);

/* The frame's handler. It returns 0, or a cause to close the link. */
int weft_negotiate_take(struct weft_peer *peer, const struct weft_frame *frame);

#endif
