/*
 * Agrees on a session's terms: from the hellos, and from the SETTINGS frame, which is the first
 * frame in each direction if both sides have that feature.
 */
#ifndef WEFT_NEGOTIATE_H
#define WEFT_NEGOTIATE_H

#include "peer/peer.h"
#include "wire/frame.h"

/*
 * Takes the peer's credit from a hello, and from a session's first hello its limits and features.
 */
void weft_negotiate_take_hello(struct weft_peer *peer, const struct weft_hello *hello);

/*
 * Writes our SETTINGS if they are due, and the peer knows of the session. Until then no operation
 * starts. If there is no room, the next run of the peer's queues tries again.
 */
void weft_negotiate(struct weft_peer *peer);

/* Handles a SETTINGS frame. Returns 0, or a cause to close the link. */
int weft_negotiate_take(struct weft_peer *peer, const struct weft_frame *frame);

/* Sets the limits that depend on the transport of the link that has just been established. */
void weft_negotiate_take_link(struct weft_peer *peer);

#endif
