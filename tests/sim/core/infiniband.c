#include "core/infiniband.h"

#include <endian.h>
#include <string.h>

#include "core/objects.h"
#include "discovery/ib_port.h"

/* Where a GID holds the IPv4 subnet, at the end of its prefix, and the whole IPv4 address. */
#define SUBNET_AT 5
#define SUBNET_SIZE 3
#define HOST_AT 12

__typeof__(weft_ib_port_read) __wrap_weft_ib_port_read;

bool sim_rail_is_infiniband(const struct sim_rail *rail)
{
	return rail->transport == SIM_VERBS && sim_core.is_infiniband && !rail->is_roce;
}

bool sim_rail_has_ip(const struct sim_rail *rail)
{
	return !sim_rail_is_infiniband(rail) || rail->has_ipoib;
}

union address sim_gid_make(const union address *inner, uint16_t pkey)
{
	struct in6_addr gid = { .s6_addr = { 0xfe, 0x80, [9] = 0x02, 0xc9, 0x03 } };

	memcpy(gid.s6_addr + SUBNET_AT, &inner->v4.sin_addr, SUBNET_SIZE);
	memcpy(gid.s6_addr + HOST_AT, &inner->v4.sin_addr, sizeof(inner->v4.sin_addr));
	return address_make_ib(address_is_wildcard(inner) ? &in6addr_any : &gid, pkey,
			       address_port(inner));
}

/* False if no rail could have this GID. */
static bool read_gid(const union address *address, union address *inner)
{
	union address made;

	*inner = address_make(0, 0);
	memcpy(&inner->v4.sin_addr, address->ib.gid.s6_addr + HOST_AT, sizeof(inner->v4.sin_addr));
	made = sim_gid_make(inner, 0);
	return address_same_host(&made, address);
}

/* The kernel sends the whole service id, whatever its mask. */
union address sim_gid_target(const union address *address)
{
	union address inner;

	if (!read_gid(address, &inner))
		return address_make(0, 0);
	if (be64toh(address->ib.service) >> 16 == ADDRESS_IB_PORT_SPACE)
		address_set_port(&inner, address_port(address));
	return inner;
}

union address sim_address_on(const struct sim_rail *rail, const union address *inner)
{
	return sim_rail_is_infiniband(rail) ? sim_gid_make(inner, rail->pkeys[0]) : *inner;
}

static int bind_ip(const union address *address)
{
	const struct sim_rail *rail =
		address->any.sa_family == AF_INET
			? sim_host_rail_at(sim_current->host, address_host(address))
			: NULL;

	return rail && !sim_rail_has_ip(rail) ? -FI_ENODEV : 0;
}

/* The bits of the service id that its mask leaves open, the kernel fills in. */
int sim_address_bind(const struct fi_info *info, union address *inner, uint16_t *pkey)
{
	union address address = info->src_addr ? address_copy(info->src_addr) : address_make(0, 0);
	uint64_t mask = be64toh(address.ib.service_mask);
	uint64_t service = be64toh(address.ib.service) & mask;
	const struct sim_rail *rail;

	*inner = address;
	*pkey = 0;
	if (address.any.sa_family != AF_IB)
		return bind_ip(&address);
	require(info->src_addrlen == sizeof(address.ib), "an address has %zu bytes",
		info->src_addrlen);
	/* The format decides the port space of the connection manager's id. */
	if (info->addr_format != FI_SOCKADDR_IB ||
	    service >> 16 != (ADDRESS_IB_PORT_SPACE & mask >> 16))
		return -EPROTONOSUPPORT;
	rail = read_gid(&address, inner) ? sim_host_rail_at(sim_current->host, address_host(inner))
					 : NULL;
	if (!rail || !sim_rail_is_infiniband(rail))
		return -FI_ENODEV;
	address_set_port(inner, (uint16_t)service);
	*pkey = ntohs(address.ib.pkey);
	require(*pkey, "binds with no partition key");
	return 0;
}

/* The rail's key for the partition, or 0. */
static uint16_t find_pkey(const struct sim_rail *rail, uint16_t pkey)
{
	uint16_t found = 0;

	for (size_t i = 0; i < weft_count(rail->pkeys); i++) {
		if (!((rail->pkeys[i] ^ pkey) & ~SIM_PKEY_FULL_MEMBER))
			found |= rail->pkeys[i];
	}
	return found;
}

bool sim_partition_joins(const struct sim_rail *from, const struct sim_rail *to, uint16_t pkey)
{
	uint16_t near = find_pkey(from, pkey), far = find_pkey(to, pkey);

	return sim_rail_is_infiniband(to) && near && far && (near | far) & SIM_PKEY_FULL_MEMBER;
}

/* Each device has one port. */
bool __wrap_weft_ib_port_read(const char *device, unsigned number, struct weft_ib_port *port)
{
	const struct sim_rail *rail = sim_host_find_rail(sim_current->host, device);
	union address inner;

	if (!rail || number != 1 || !sim_rail_is_infiniband(rail))
		return false;
	inner = address_make(rail->address, 0);
	port->gid = sim_gid_make(&inner, 0).ib.gid;
	port->is_active = !sim_rail_has(rail, SIM_RAIL_DOWN);
	return true;
}
