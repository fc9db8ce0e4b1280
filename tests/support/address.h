/* Socket addresses of IPv4, IPv6 and InfiniBand. */
#ifndef SUPPORT_ADDRESS_H
#define SUPPORT_ADDRESS_H

#include <netinet/in.h>
#include <stdbool.h>

/* RDMA_PS_IB, which a service id has above its port. */
#define ADDRESS_IB_PORT_SPACE 0x13f
#define ADDRESS_IB_SCHEME "fi_sockaddr_ib://"

/* librdmacm's struct sockaddr_ib. */
struct address_ib {
	sa_family_t family;
	uint16_t pkey;
	uint32_t flow;
	struct in6_addr gid;
	uint64_t service, service_mask, scope;
};

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
	struct address_ib ib;
};

/* An IPv4 address, from a number in host order. */
union address address_make(uint32_t host, uint16_t port);
/* As the kernel completes an InfiniBand address. pkey is in host order. */
union address address_make_ib(const struct in6_addr *gid, uint16_t pkey, uint16_t port);
/* From a numeric IP address, or from "fi_sockaddr_ib://[GID]" in the default partition. */
union address address_parse(const char *host, uint16_t port);
/* From a socket address of any of these families. */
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
