/* Closes an endpoint gracefully: sends that were reported complete are still delivered. */
#ifndef WEFT_CLOSE_H
#define WEFT_CLOSE_H

#include "peer/endpoint.h"

/*
 * Waits briefly for the sends that were offered only because that is quicker. Through the core they
 * would have completed within their calls, so a program may close without having seen them
 * complete. only is the endpoint that closes, or NULL for all the worker's. Releases the lock
 * meanwhile.
 */
void weft_close_await_offers(struct weft_worker *worker, struct weft_endpoint *only);

/* Discards the application's operations, and starts the goodbyes. Harmless if repeated. */
void weft_close_begin(struct weft_endpoint *endpoint);

/*
 * Waits for deliveries and goodbyes, then frees the peers and closes the listener. A peer is waited
 * for until it has been silent for the linger. Releases the lock meanwhile.
 */
void weft_close_drain(struct weft_endpoint *endpoint);

#endif
