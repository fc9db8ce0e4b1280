/*
 * The host's network interfaces, and how likely each is to reach the other hosts of a job. The
 * cores know only speeds, and a container bridge claims to be faster than most cards. Needs no
 * lock.
 */
#ifndef WEFT_INTERFACE_H
#define WEFT_INTERFACE_H

#include <net/if.h>
#include <stdbool.h>
#include <stdint.h>

#include <rdma/fabric.h>

/* Best first. */
enum weft_interface_kind {
	WEFT_INTERFACE_PHYSICAL,   /* a card, or a bond or VLAN */
	WEFT_INTERFACE_UPLINKED,   /* a bridge with such an interface among its ports */
	WEFT_INTERFACE_VIRTUAL,    /* such as the veth that is a container's way out */
	WEFT_INTERFACE_BRIDGE,     /* any other bridge */
	WEFT_INTERFACE_GUESTS,     /* by its name, for this host's containers or virtual machines */
	WEFT_INTERFACE_TUNNEL,     /* a VPN or an overlay */
	WEFT_INTERFACE_LINK_LOCAL, /* any interface, at an address that nobody assigned */
	WEFT_INTERFACE_LOOPBACK,
};

struct weft_interface {
	char name[IF_NAMESIZE]; /* empty if no interface is known to have the address */
	enum weft_interface_kind kind;
	uint32_t speed; /* in Mbit/s; 0 if unknown */
};

/*
 * Returns the interface of each offer's source address, in an array that the caller frees, or NULL
 * without memory. What the kernel does not tell counts as a virtual interface.
 */
struct weft_interface *weft_interfaces_of(const struct fi_info *offers);

/* Whether the same address is likely to exist on other hosts, or to be out of their reach. */
static inline bool weft_interface_is_last_resort(const struct weft_interface *interface)
{
	return interface->kind >= WEFT_INTERFACE_BRIDGE;
}

/*
 * Orders each core's offers by kind. Socket cores' are further ordered by speed, address family and
 * name, which like hosts share; the order in which their interfaces came up may differ. Returns 0
 * or -FI_ENOMEM.
 */
int weft_interfaces_sort(struct fi_info **offers);

#endif
