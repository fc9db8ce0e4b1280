/* Asks libfabric what the core providers offer. Needs no lock. */
#ifndef WEFT_DISCOVER_H
#define WEFT_DISCOVER_H

#include <stdbool.h>

#include <rdma/fabric.h>

/*
 * Lists the MSG endpoints that we can run on, the likeliest to reach other hosts first: known
 * cores, IP or InfiniBand addresses, no XRC. From the argument like (an fi_info of ours, an
 * application's hints, or NULL) it takes the core's name, the fabric and domain names, the address
 * format, the addresses and the traffic class. srx asks for endpoints that use a shared receive
 * context. node, service and flags are fi_getinfo's. With FI_HMEM in flags, only cards that
 * register a GPU's memory are listed.
 */
int weft_discover(const char *node, const char *service, uint64_t flags, const struct fi_info *like,
		  bool srx, struct fi_info **cores);

/* Replaces an address of an fi_info, in memory that fi_freeinfo can free. sockaddr may be NULL. */
int weft_info_set_address(void **field, size_t *size, const void *sockaddr);

#endif
