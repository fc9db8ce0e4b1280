/*
 * Listening at a port that the application has left open. A tcp core chooses it, within the user's
 * port range if there is one, but may lose it to another process, and does not say when the range
 * is full. The worker's lock must be held.
 */
#ifndef WEFT_FREE_PORT_H
#define WEFT_FREE_PORT_H

#include "transport/transport.h"

/*
 * As weft_listener_open, but it tries again if it loses a port. A range that is full is told to the
 * user, and gives -FI_EADDRINUSE.
 */
int weft_free_port_listen(struct weft_transport *transport, const union weft_sockaddr *sockaddr,
			  uint64_t session, void *owner, struct weft_listener **result);

#endif
