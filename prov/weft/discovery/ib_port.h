/* What the kernel says of an RDMA device's port, in sysfs. Needs no lock. */
#ifndef WEFT_IB_PORT_H
#define WEFT_IB_PORT_H

#include <netinet/in.h>
#include <stdbool.h>

#include "config/rail_names.h"

#define WEFT_RDMA_DEVICES "/sys/class/infiniband/"

struct weft_ib_port {
	struct in6_addr gid; /* its first */
	bool is_active;      /* it has a cable, and a subnet manager has set it up */
};

/* number counts from 1. False unless the port is InfiniBand, as against RoCE or iWARP. */
bool weft_ib_port_read(const char *device, unsigned number, struct weft_ib_port *port);

/* Reads the first word of a file. */
bool weft_sysfs_word(const char *path, char word[WEFT_RAIL_NAME]);

#endif
