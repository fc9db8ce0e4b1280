/* Addresses for the tests' endpoints, and the sockets of the calling process. */
#ifndef HARNESS_SOCKETS_H
#define HARNESS_SOCKETS_H

#include <netinet/in.h>
#include <stddef.h>

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* WEFT_TEST_ADDRESS, or 127.0.0.1. */
const char *address_host(void);
union address address_parse(const char *host, unsigned port);
socklen_t address_size(const union address *address);
unsigned address_port(const union address *address);
/* As the provider prints it. The text lasts until the next call. */
const char *address_text(const union address *address);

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
