/*
 * Signs of life below the packets. On a slow link one packet or read can take longer than any
 * deadline, so a silent link's byte counts are sampled: it is alive while bytes move for the
 * pending work. The samples also reveal reads whose replies were dropped.
 */
#ifndef WEFT_LIVENESS_H
#define WEFT_LIVENESS_H

#include "peer/peer.h"

/* Samples the link if that is due, and may close it. Call weft_connect_review afterwards. */
void weft_liveness_review(struct weft_peer *peer);
/* When the next sample is due, or WEFT_NEVER. */
uint64_t weft_liveness_due(const struct weft_peer *peer);

#endif
