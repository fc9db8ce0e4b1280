/* The sockets of the calling process. */
#ifndef HARNESS_SOCKETS_H
#define HARNESS_SOCKETS_H

#include "support/address.h"

/* A plain TCP connection to one of our endpoints. */
int sockets_dial(const union address *address);

/* These count, or reset, this process's established TCP connections, and return their number. */
unsigned sockets_count(void);
unsigned sockets_reset(void);
/* The same for its links through shared memory. */
unsigned sockets_count_local(void);
unsigned sockets_reset_local(void);

/*
 * Has its TCP listeners accept connections that have sent nothing, as the kernel does after ten
 * seconds, and under a flood at once.
 */
void sockets_accept_at_once(void);

/* For a forked child, which would otherwise keep its parent's port and its local name. */
void sockets_close_listeners(void);

#endif
