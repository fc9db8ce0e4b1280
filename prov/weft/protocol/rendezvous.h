/* The sending side of a message that waits for its receive: an offer, and its cancellation. */
#ifndef WEFT_RENDEZVOUS_H
#define WEFT_RENDEZVOUS_H

#include "peer/op.h"

/* Sends the offer. The op is then a source. */
weft_step weft_rendezvous_step;

/* If op is an offer, asks its receiver to drop it. Returns 0 or -FI_ENOMEM. */
int weft_rendezvous_cancel(struct weft_op *op);

#endif
