/* Socket addresses of either family. */
#ifndef SUPPORT_ADDRESS_H
#define SUPPORT_ADDRESS_H

#include <netinet/in.h>
#include <stdbool.h>

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* An IPv4 address, from a number in host order. */
union address address_make(uint32_t host, uint16_t port);
/* From a numeric host of either family. */
union address address_parse(const char *host, uint16_t port);
/* From a sockaddr_in or a sockaddr_in6. */
union address address_copy(const void *address);

size_t address_size(const union address *address);
/* Of an IPv4 address, in host order. */
uint32_t address_host(const union address *address);
uint16_t address_port(const union address *address);
void address_set_port(union address *address, uint16_t port);
bool address_is_wildcard(const union address *address);
bool address_same_host(const union address *a, const union address *b);
/* As the provider prints it. The text lasts until the next call. */
const char *address_text(const union address *address);

/*
 * Puts a free port into address, and returns a socket that reserves it without listening. An
 * endpoint can still bind it but the kernel gives it to nobody else, over TCP or verbs. So a dial
 * to a closed endpoint reaches no other program, and a successor finds the port free.
 */
int address_reserve(union address *address);

#endif
