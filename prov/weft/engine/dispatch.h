/* Takes a packet apart, and gives each frame to its handler exactly once. */
#ifndef WEFT_DISPATCH_H
#define WEFT_DISPATCH_H

#include "link/receive.h"
#include "peer/peer.h"

/* The packet came on the peer's established link, which may be closed when this returns. */
void weft_dispatch(struct weft_peer *peer, const struct weft_buffer *buffer);

#endif
