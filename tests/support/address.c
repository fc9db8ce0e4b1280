#include "address.h"

#include <arpa/inet.h>
#include <endian.h>
#include <errno.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

/*
 * Reserved ports lie below Linux's ephemeral range. The RDMA connection manager has a port space
 * of its own, in which a TCP socket reserves nothing, but it picks ports from that range only.
 */
#define RESERVED_PORT_FIRST 10000
#define RESERVED_PORT_COUNT (32768 - RESERVED_PORT_FIRST)

union address address_make(uint32_t host, uint16_t port)
{
	union address address = { .ib = { 0 } };

	address.v4.sin_family = AF_INET;
	address.v4.sin_addr.s_addr = htonl(host);
	address.v4.sin_port = htons(port);
	return address;
}

union address address_make_ib(const struct in6_addr *gid, uint16_t pkey, uint16_t port)
{
	union address address = { .ib = { .family = AF_IB, .pkey = htons(pkey), .gid = *gid } };

	address_set_port(&address, port);
	return address;
}

union address address_parse(const char *host, uint16_t port)
{
	union address address = address_make(0, port);
	char gid[INET6_ADDRSTRLEN];

	if (sscanf(host, ADDRESS_IB_SCHEME "[%45[^]]", gid) == 1) {
		require(inet_pton(AF_INET6, gid, &address.ib.gid) == 1, "%s is no GID", gid);
		return address_make_ib(&address.ib.gid, UINT16_MAX, port);
	}
	if (inet_pton(AF_INET, host, &address.v4.sin_addr) == 1)
		return address;
	address.any.sa_family = AF_INET6;
	require(inet_pton(AF_INET6, host, &address.v6.sin6_addr) == 1, "%s is no IP address", host);
	return address;
}

union address address_copy(const void *address)
{
	union address copy = { .ib = { 0 } };

	memcpy(&copy, address, sizeof(copy.any.sa_family));
	memcpy(&copy, address, address_size(&copy));
	return copy;
}

size_t address_size(const union address *address)
{
	if (address->any.sa_family == AF_IB)
		return sizeof(address->ib);
	return address->any.sa_family == AF_INET6 ? sizeof(address->v6) : sizeof(address->v4);
}

uint32_t address_host(const union address *address)
{
	return ntohl(address->v4.sin_addr.s_addr);
}

/* Both versions of IP keep the port at the same offset. */
uint16_t address_port(const union address *address)
{
	return address->any.sa_family == AF_IB ? (uint16_t)be64toh(address->ib.service)
					       : ntohs(address->v4.sin_port);
}

void address_set_port(union address *address, uint16_t port)
{
	if (address->any.sa_family != AF_IB) {
		address->v4.sin_port = htons(port);
		return;
	}
	address->ib.service = htobe64((uint64_t)ADDRESS_IB_PORT_SPACE << 16 | port);
	address->ib.service_mask = UINT64_MAX;
}

_Static_assert(offsetof(union address, ib.gid) == offsetof(union address, v6.sin6_addr),
	       "a GID can be read as an IPv6 address");

bool address_is_wildcard(const union address *address)
{
	if (address->any.sa_family == AF_INET6 || address->any.sa_family == AF_IB)
		return IN6_IS_ADDR_UNSPECIFIED(&address->v6.sin6_addr);
	return address->v4.sin_addr.s_addr == htonl(INADDR_ANY);
}

bool address_same_host(const union address *a, const union address *b)
{
	if (a->any.sa_family != b->any.sa_family)
		return false;
	if (a->any.sa_family == AF_INET6 || a->any.sa_family == AF_IB)
		return IN6_ARE_ADDR_EQUAL(&a->v6.sin6_addr, &b->v6.sin6_addr);
	return a->v4.sin_addr.s_addr == b->v4.sin_addr.s_addr;
}

const char *address_text(const union address *address)
{
	static char text[INET6_ADDRSTRLEN + 8];
	char host[INET6_ADDRSTRLEN];
	bool v4 = address->any.sa_family == AF_INET;

	inet_ntop(v4 ? AF_INET : AF_INET6,
		  v4 ? (const void *)&address->v4.sin_addr : &address->v6.sin6_addr, host,
		  sizeof(host));
	snprintf(text, sizeof(text), v4 ? "%s:%u" : "[%s]:%u", host, address_port(address));
	return text;
}

static int reserve_ip(union address *address)
{
	int holder = socket(address->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0), yes = 1;
	/* Not seeded, so that tests which run at once do not take up each other's last ports. */
	unsigned start = arc4random_uniform(RESERVED_PORT_COUNT);

	must_system(holder);
	for (unsigned i = 0; i < RESERVED_PORT_COUNT; i++) {
		address_set_port(address, RESERVED_PORT_FIRST + (start + i) % RESERVED_PORT_COUNT);
		if (!bind(holder, &address->any, address_size(address))) {
			must_system(
				setsockopt(holder, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes)));
			return holder;
		}
		require(errno == EADDRINUSE, "reserving a port: %s", strerror(errno));
	}
	fail("no port is left to reserve");
}

/* No socket can be bound to a GID, but tests that run at once still need ports of their own. */
int address_reserve(union address *address)
{
	union address loopback = address_make(INADDR_LOOPBACK, 0);
	int holder;

	if (address->any.sa_family != AF_IB)
		return reserve_ip(address);
	holder = reserve_ip(&loopback);
	address_set_port(address, address_port(&loopback));
	return holder;
}
