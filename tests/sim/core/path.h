/* Where a dial leads: routing, address translation and firewalls. */
#ifndef SIM_PATH_H
#define SIM_PATH_H

#include "support/address.h"
#include "world/host.h"

enum sim_dial_outcome {
	SIM_ARRIVES,
	SIM_DROPPED,
	SIM_REFUSED,
	SIM_UNREACHABLE, /* the dialer's host reports that there is no route */
};

struct sim_path {
	enum sim_dial_outcome outcome;
	struct sim_rail *from, *to;                  /* to is NULL if the dial leads nowhere */
	union address source, destination;           /* as the dialer sees them */
	union address seen_source, seen_destination; /* as the acceptor does */
};

/*
 * For a dial of a domain on the rail. A wildcard source becomes the address that the kernel would
 * choose, which may be another rail's, and keeps its port.
 */
struct sim_path sim_path_find(struct sim_rail *rail, const union address *source,
			      const union address *destination);

#endif
