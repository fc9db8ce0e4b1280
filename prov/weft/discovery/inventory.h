/*
 * Everything on this host that a rail could name: interfaces, their addresses, and RDMA devices.
 * The cores' offers are not enough, since they omit what FI_TCP_IFACE and its like exclude, and
 * what has no carrier or no address. Needs no lock.
 */
#ifndef WEFT_INVENTORY_H
#define WEFT_INVENTORY_H

#include <stdbool.h>
#include <stddef.h>

#include "config/rail_names.h"
#include "discovery/interface.h"
#include "wire/addr.h"

/* One address of an interface, or an interface or RDMA device that has none. */
struct weft_nic {
	char interface[WEFT_RAIL_NAME]; /* with the address's label, as in eth0:1; may be empty */
	char device[WEFT_RAIL_NAME];    /* its RDMA device; may be empty */
	unsigned port;                  /* of the device, from 1 */
	union weft_sockaddr address;    /* AF_UNSPEC if none; never IPv6 link-local */
	enum weft_interface_kind kind;
	uint32_t speed; /* in Mbit/s; 0 if unknown */
	bool has_carrier;
	bool can_bind; /* false for an IPv6 address that is still tentative, for example */
	bool offered;  /* a core lists it unasked */
};

/* Those with an address come first: by kind, speed and name. */
struct weft_inventory {
	struct weft_nic *nics;
	size_t count;
};

/*
 * With with_gids, each InfiniBand port's own entry has its GID for an address, with no partition
 * key. Returns 0 or a negative error. The inventory must be freed in either case.
 */
int weft_inventory_take(struct weft_inventory *inventory, bool with_gids);
void weft_inventory_free(struct weft_inventory *inventory);

/* Whether nic has this socket address, whatever the port. */
bool weft_nic_has_address(const struct weft_nic *nic, const void *sockaddr);

/* Whether a and b are addresses of one interface, whatever their labels. */
bool weft_nic_same_interface(const struct weft_nic *a, const struct weft_nic *b);

/* Lists each name once, with commas between. Ends the list with "..." if it does not fit. */
void weft_inventory_names(const struct weft_inventory *inventory, char *text, size_t size);

#endif
