/* Ports for the tests' endpoints, and the sockets of the calling process. */
#ifndef HARNESS_SOCKETS_H
#define HARNESS_SOCKETS_H

#include "support/address.h"

/*
 * Picks a free port, and returns a socket that holds it without listening. An endpoint can still
 * bind it but no stranger is given it, so a dial to a dead test process reaches no one else.
 */
int address_reserve(union address *address);

/* A plain TCP connection to one of our endpoints. */
int sockets_dial(const union address *address);

/* Both look at the established TCP connections of this process, and return their number. */
unsigned sockets_count(void);
unsigned sockets_reset(void);

/* For a forked child, which would otherwise keep its parent's port. */
void sockets_close_listeners(void);

#endif
