/*
 * A quiet write is a short write that the acknowledgement of its packet completes. Only a failure
 * gets a DONE. An acknowledgement could overtake that, so until the initiator has acknowledged the
 * DONE, the target's packets carry WEFT_PACKET_REFUSING, and complete no write.
 */
#ifndef WEFT_QUIET_WRITE_H
#define WEFT_QUIET_WRITE_H

#include "peer/lease.h"

/* Whether a short write can be quiet. One that may earn a lease must not complete before that. */
static inline bool weft_quiet_write_suits(const struct weft_op *op)
{
	return op->peer->hot->terms.features & WEFT_FEATURE_QUIET_WRITE &&
	       !weft_lease_is_wanted(op);
}

/* Answers a quiet write that we will not carry out. Returns as a frame's handler does. */
int weft_quiet_write_refuse(struct weft_peer *peer, uint64_t id, enum fi_weft_cause code);

#endif
