/*
 * Where an endpoint listens on one of its rails. SETTINGS lists all the further ones, and an IPv4
 * name has room for the first. See fi_weft_protocol(7). Needs no lock.
 */
#ifndef WEFT_RAIL_ADDR_H
#define WEFT_RAIL_ADDR_H

#include "wire/addr.h"

enum weft_rail_flags {
	WEFT_RAIL_DEVICE = 1 << 0,  /* its core is verbs, and not one that uses sockets */
	WEFT_RAIL_STANDBY = 1 << 1, /* it carries traffic only when no other rail does */
	WEFT_RAIL_GID = 1 << 2,     /* its address is InfiniBand's own, and not IPv6 */
	/* Those that an IPv4 name has room for. */
	WEFT_RAIL_FLAGS = WEFT_RAIL_DEVICE | WEFT_RAIL_STANDBY,
};

struct weft_rail_addr {
	struct weft_addr addr;
	uint8_t flags; /* enum weft_rail_flags */
};

/* Whether a peer's word for a rail's address is one that can be dialed. */
static inline bool weft_rail_addr_is_sound(const struct weft_rail_addr *rail)
{
	return !weft_addr_is_wildcard(&rail->addr) && weft_addr_has_port(&rail->addr);
}

/* Puts the rail's address into the name's sin_zero, if both are IPv4. */
void weft_rail_addr_embed(union weft_sockaddr *name, const struct weft_rail_addr *rail);
/* Takes it out again. False if sin_zero holds anything else, as it may in a program's own copy. */
bool weft_rail_addr_extract(const union weft_sockaddr *name, struct weft_rail_addr *rail);

#endif
