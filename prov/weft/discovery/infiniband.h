/*
 * Chooses among the verbs core's offers with InfiniBand addresses. The core lists one for every GID
 * and partition key of every port, even of RoCE ports and of those that are down. Asked for one
 * address, libfabric 1.17 fails, and 2.6 answers with every device. So it is asked for them all,
 * and they are sifted here. Needs no lock.
 */
#ifndef WEFT_INFINIBAND_H
#define WEFT_INFINIBAND_H

#include <rdma/fabric.h>

#include "wire/sockaddr.h"

/*
 * Whether the core's offer, whose address is own, can be bound, and suits the source and the
 * destination. Those may be AF_UNSPEC, and may leave the GID or the partition key open.
 */
bool weft_ib_offer_fits(const struct fi_info *offer, const struct weft_sockaddr_ib *own,
			const union weft_sockaddr *source, const union weft_sockaddr *destination);

/*
 * Decides which InfiniBand offers stay, and moves them to the end. MPI libraries spread their ranks
 * over the offers, so these must be able to reach each other: none stays if verbs has an offer with
 * an IP address, and otherwise one for each port. Call it before weft_ib_complete.
 */
void weft_ib_offers_arrange(struct fi_info **offers);

/* The InfiniBand address wanted, with what it leaves open taken from own. It may be AF_UNSPEC. */
union weft_sockaddr weft_ib_complete(const union weft_sockaddr *wanted,
				     const struct weft_sockaddr_ib *own);

#endif
