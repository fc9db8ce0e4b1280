/*
 * InfiniBand's own addresses, as the verbs core and the kernel's connection manager treat them.
 * Inside, the simulator knows a rail by its IPv4 address, whether or not the provider can see that.
 * The rail's GID is made from it, and these calls translate at the core's interface.
 */
#ifndef SIM_INFINIBAND_H
#define SIM_INFINIBAND_H

#include <rdma/fabric.h>

#include "core/path.h"

#define SIM_PKEY_FULL_MEMBER 0x8000

/* Whether its link layer is InfiniBand, and whether it has an IP address. */
bool sim_rail_is_infiniband(const struct sim_rail *rail);
bool sim_rail_has_ip(const struct sim_rail *rail);

/* The InfiniBand address for an inner one. Rails in one IPv4 subnet share a subnet prefix. */
union address sim_gid_make(const union address *inner, uint16_t pkey);
/* The inner address that a dial to this one is for. Its port is 0 in another port space. */
union address sim_gid_target(const union address *address);

/* How a program names an endpoint whose inner address is on the rail: by GID if it can. */
union address sim_address_on(const struct sim_rail *rail, const union address *inner);

/*
 * What rdma_bind_addr makes of the source address of info. Returns 0 and the inner address, or a
 * negative error. pkey is 0 for an IP address.
 */
int sim_address_bind(const struct fi_info *info, union address *inner, uint16_t *pkey);

/* Whether the subnet manager has a path between two ports in the partition of pkey. */
bool sim_partition_joins(const struct sim_rail *from, const struct sim_rail *to, uint16_t pkey);

#endif
