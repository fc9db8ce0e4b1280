/* The sending side of a message that waits for its receive: an offer, and its withdrawal. */
#ifndef WEFT_RENDEZVOUS_H
#define WEFT_RENDEZVOUS_H

#include "peer/op.h"

bool weft_rendezvous_step(struct weft_op *op);

/* If op is an offer, asks its receiver to give it back. Returns 0 or -FI_ENOMEM. */
int weft_rendezvous_cancel(struct weft_op *op);

#endif
