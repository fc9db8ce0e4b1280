/* Socket addresses of either family. */
#ifndef SIM_ADDRESS_H
#define SIM_ADDRESS_H

#include <netinet/in.h>
#include <stdbool.h>

union sim_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

union sim_address sim_address_make(uint32_t host, uint16_t port);
/* From a sockaddr, which need be no longer than its family asks. */
union sim_address sim_address_copy(const void *address);

size_t sim_address_size(const union sim_address *address);
/* Of an IPv4 address, in host order. */
uint32_t sim_address_host(const union sim_address *address);
uint16_t sim_address_port(const union sim_address *address);
void sim_address_set_port(union sim_address *address, uint16_t port);
bool sim_address_is_wildcard(const union sim_address *address);
bool sim_address_same_host(const union sim_address *a, const union sim_address *b);

#endif
