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
	WEFT_INTERFACE_UPLINKED,   /* a bridge with a physical interface among its ports */
	WEFT_INTERFACE_VIRTUAL,    /* such as the veth that is a container's way out */
	WEFT_INTERFACE_BRIDGE,     /* any other bridge */
	WEFT_INTERFACE_GUESTS,     /* named as for local containers or VMs, such as docker0 */
	WEFT_INTERFACE_TUNNEL,     /* a VPN or an overlay */
	WEFT_INTERFACE_LINK_LOCAL, /* any interface, at a link-local address */
	WEFT_INTERFACE_LOOPBACK,
};

struct weft_interface {
	char name[IF_NAMESIZE]; /* empty if no interface is known to have the address */
	enum weft_interface_kind kind;
	uint32_t speed; /* in Mbit/s; 0 if unknown */
};

/*
 * Returns the interface of each offer's source address, in an array that the caller frees, or NULL
 * without memory. An interface that the kernel does not describe counts as virtual.
 */
struct weft_interface *weft_interfaces_of(const struct fi_info *offers);

/* Whether other hosts are unlikely to reach the interface's address, or likely to have it too. */
static inline bool weft_interface_is_last_resort(const struct weft_interface *interface)
{
	return interface->kind >= WEFT_INTERFACE_BRIDGE;
}

/*
 * Orders each core's offers by kind of interface. The offers of tcp and net are further ordered by
 * speed, address family and name, so that identically configured hosts agree even if their
 * interfaces came up in different orders. Returns 0 or -FI_ENOMEM.
 */
int weft_interfaces_sort(struct fi_info **offers);

#endif
