/* Closing an endpoint: what the application was told is done still gets delivered. */
#ifndef WEFT_CLOSE_H
#define WEFT_CLOSE_H

#include "receive/matcher.h"

/* Discards the application's operations, and starts the goodbyes. Harmless if repeated. */
void weft_close_begin(struct weft_endpoint *endpoint);

/* Waits, for the linger at most, until no peer is left. Releases the lock meanwhile. */
void weft_close_drain(struct weft_endpoint *endpoint);

#endif
