/* The application's operations to one peer, from their acceptance until they start, in order. */
#ifndef WEFT_TX_QUEUE_H
#define WEFT_TX_QUEUE_H

#include "peer/op.h"

/* Whether one more must be refused with -FI_EAGAIN. */
bool weft_tx_queue_is_full(const struct weft_peer *peer, bool message);

/*
 * Starts an accepted operation with its step, or queues it. On -FI_ENOMEM it is gone without a
 * trace.
 */
int weft_tx_queue_submit(struct weft_op *op);

/* Starts the first operation, if it can. Returns whether anything moved. */
bool weft_tx_queue_step(struct weft_peer *peer);

/* Whether its data is a copy that must still be delivered after the endpoint is closed. */
bool weft_tx_queue_outlives_close(const struct weft_op *op);

#endif
