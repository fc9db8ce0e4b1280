/* The sending side of a message that waits for its receive: an offer, and its withdrawal. */
#ifndef WEFT_RENDEZVOUS_H
#define WEFT_RENDEZVOUS_H

#include "peer/op.h"

bool weft_rendezvous_step(struct weft_op *op);

/* Whether op is an offer that has left, may not have been matched, and has not been recalled. */
bool weft_rendezvous_is_open(const struct weft_op *op);

/* Asks the receiver to give an open offer back. It may be too late. Returns 0 or -FI_ENOMEM. */
int weft_rendezvous_cancel(struct weft_op *op);

#endif
