#include "core/address.h"

#include <string.h>

union sim_address sim_address_make(uint32_t host, uint16_t port)
{
	union sim_address address = { .v6 = { 0 } };

	address.v4.sin_family = AF_INET;
	address.v4.sin_addr.s_addr = htonl(host);
	address.v4.sin_port = htons(port);
	return address;
}

union sim_address sim_address_copy(const void *address)
{
	union sim_address copy = { .v6 = { 0 } };

	memcpy(&copy, address, sizeof(copy.any.sa_family));
	memcpy(&copy, address, sim_address_size(&copy));
	return copy;
}

size_t sim_address_size(const union sim_address *address)
{
	return address->any.sa_family == AF_INET6 ? sizeof(address->v6) : sizeof(address->v4);
}

uint32_t sim_address_host(const union sim_address *address)
{
	return ntohl(address->v4.sin_addr.s_addr);
}

/* Both families keep the port at the same offset. */
uint16_t sim_address_port(const union sim_address *address)
{
	return ntohs(address->v4.sin_port);
}

void sim_address_set_port(union sim_address *address, uint16_t port)
{
	address->v4.sin_port = htons(port);
}

bool sim_address_is_wildcard(const union sim_address *address)
{
	if (address->any.sa_family == AF_INET6)
		return IN6_IS_ADDR_UNSPECIFIED(&address->v6.sin6_addr);
	return address->v4.sin_addr.s_addr == htonl(INADDR_ANY);
}

bool sim_address_same_host(const union sim_address *a, const union sim_address *b)
{
	if (a->any.sa_family != b->any.sa_family)
		return false;
	if (a->any.sa_family == AF_INET6)
		return IN6_ARE_ADDR_EQUAL(&a->v6.sin6_addr, &b->v6.sin6_addr);
	return a->v4.sin_addr.s_addr == b->v4.sin_addr.s_addr;
}
