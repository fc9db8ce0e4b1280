/* The application's operations to one peer, from their acceptance until they start, in order. */
#ifndef WEFT_TX_QUEUE_H
#define WEFT_TX_QUEUE_H

#include "peer/op.h"

/* Whether another operation must be refused with -FI_EAGAIN. message is true for a send. */
bool weft_tx_queue_is_full(const struct weft_peer *peer, bool message);

/*
 * Starts an accepted operation by calling its step, or queues it. Returns 0, or -FI_ENOMEM after
 * freeing the op without a completion.
 */
int weft_tx_queue_submit(struct weft_op *op);

/* Whether an operation is queued that waits for more than the end of an earlier one. */
bool weft_tx_queue_needs_link(const struct weft_peer *peer);

/* Starts the first operation, if it can. Returns whether anything moved. */
bool weft_tx_queue_step(struct weft_peer *peer);

/*
 * The lease under which a read or write can start now, or NULL. It would overtake frames that the
 * peer has yet to take in, so there is none if it is ordered after those.
 */
struct weft_lease *weft_tx_queue_find_lease(const struct weft_op *op);

/*
 * An inject needs a copy. So does a short send or write without a completion, since the application
 * may close the endpoint right after the call.
 */
bool weft_tx_queue_needs_copy(const struct weft_op *op);
/* Whether the endpoint has asked for an order among its reads and writes that a device can keep. */
bool weft_tx_queue_orders_rma(const struct weft_endpoint *endpoint);

/* Whether the op is queued or native with a copy of its data, which a closing endpoint must still
 * deliver. */
bool weft_tx_queue_outlives_close(const struct weft_op *op);

#endif
