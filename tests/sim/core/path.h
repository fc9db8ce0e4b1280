/* Where a dial leads: routing, address translation and firewalls. */
#ifndef SIM_PATH_H
#define SIM_PATH_H

#include "support/address.h"
#include "world/host.h"

enum sim_fate {
	SIM_ARRIVES,
	SIM_DROPPED,
	SIM_REFUSED,
	SIM_UNREACHABLE, /* the dialer's own network says so */
};

struct sim_path {
	enum sim_fate fate;
	struct sim_host *host;                       /* at its end, or NULL */
	union address source, destination;           /* as the dialer sees them */
	union address seen_source, seen_destination; /* as the acceptor does */
};

/* A wildcard source becomes the address that the kernel would choose, and keeps its port. */
struct sim_path sim_path_find(struct sim_host *from, const union address *source,
			      const union address *destination);

#endif
