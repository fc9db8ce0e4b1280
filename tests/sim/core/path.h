/* Where a dial leads: routing, address translation and firewalls. */
#ifndef SIM_PATH_H
#define SIM_PATH_H

#include "core/address.h"
#include "world/host.h"

enum sim_fate {
	SIM_ARRIVES,
	SIM_DROPPED,
	SIM_REFUSED,
	SIM_UNREACHABLE, /* the dialer's own network says so */
};

struct sim_path {
	enum sim_fate fate;
	struct sim_host *host;                           /* at its end, or NULL */
	union sim_address source, destination;           /* as the dialer sees them */
	union sim_address seen_source, seen_destination; /* as the acceptor does */
};

/* A wildcard source becomes the address that the kernel would choose, and keeps its port. */
struct sim_path sim_path_find(struct sim_host *from, const union sim_address *source,
			      const union sim_address *destination);

#endif
