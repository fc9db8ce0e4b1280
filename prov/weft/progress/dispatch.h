/* Takes a packet apart, and gives each frame to its handler exactly once. */
#ifndef WEFT_DISPATCH_H
#define WEFT_DISPATCH_H

#include "peer/peer.h"
#include "transport/core/rx_buffer.h"

/* The packet came on the peer's established link, which may be closed when this returns. */
void weft_dispatch(struct weft_peer *peer, const struct weft_rx_buffer *buffer);

#endif
