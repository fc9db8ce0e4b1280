/*
 * Signs of life below the packets. On a slow link a packet or a read can take longer than any
 * deadline, so a silent link's bytes are counted: it lives while they move for the pending work.
 */
#ifndef WEFT_LIVENESS_H
#define WEFT_LIVENESS_H

#include "peer/peer.h"

/* Looks at the link if that is due, and may close it. The caller reviews the peer afterwards. */
void weft_liveness_review(struct weft_peer *peer);
/* When that is next due, or WEFT_NEVER. */
uint64_t weft_liveness_due(const struct weft_peer *peer);

#endif
