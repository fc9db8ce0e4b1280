/* What a call of fi_getinfo asks for, with its names resolved to addresses. Needs no lock. */
#ifndef WEFT_QUERY_H
#define WEFT_QUERY_H

#include <rdma/fabric.h>

#include "wire/sockaddr.h"

struct weft_query {
	const char *providers, *fabric, *domain; /* each may be NULL */
	sa_family_t family; /* of the format or the addresses; AF_UNSPEC if any will do */
	bool admits_ib;     /* neither the format nor an address rules InfiniBand addresses out */
	union weft_sockaddr source, destination; /* AF_UNSPEC if absent */
	uint32_t domain_class, tx_class;
	bool srx;
	bool gpus; /* only for cards that register a GPU's memory */
};

/*
 * Fills in a zeroed query, which borrows like's names. node and service replace like's source
 * address with FI_SOURCE, and its destination address without. False if nothing can fit, and then
 * the log says why.
 */
bool weft_query_init(struct weft_query *query, const char *node, const char *service,
		     uint64_t flags, const struct fi_info *like);

/* The source as an InfiniBand address. If it is an IP wildcard, only its port counts. */
union weft_sockaddr weft_query_ib_source(const struct weft_query *query);

#endif
