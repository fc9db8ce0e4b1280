/* What the simulated core answers to fi_getinfo: offers for each rail of the host that fits. */
#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#include "core/objects.h"
#include "world/wrapped.h"

#define ORDER                                                                                      \
	(FI_ORDER_RAR | FI_ORDER_RAW | FI_ORDER_RAS | FI_ORDER_WAW | FI_ORDER_WAS | FI_ORDER_SAW | \
	 FI_ORDER_SAS)
#define VERBS_MR_MODE (FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY)

const char *sim_core_name(enum sim_transport transport)
{
	return transport == SIM_VERBS ? "verbs" : "tcp";
}

static bool differs(const char *wanted, const char *name)
{
	return wanted && strcmp(wanted, name) != 0;
}

static bool suits(const struct sim_rail *rail, const struct fi_info *hints)
{
	if (sim_rail_has(rail, SIM_RAIL_REMOVED))
		return false;
	if (hints->fabric_attr &&
	    (differs(hints->fabric_attr->prov_name, sim_core_name(rail->transport)) ||
	     differs(hints->fabric_attr->name, "sim")))
		return false;
	if (hints->ep_attr && hints->ep_attr->type != FI_EP_MSG)
		return false;
	if (rail->transport == SIM_VERBS && !sim_core.srx_limit && hints->ep_attr &&
	    hints->ep_attr->rx_ctx_cnt == FI_SHARED_CONTEXT)
		return false;
	if (hints->caps & FI_HMEM && (rail->transport != SIM_VERBS || !sim_core.takes_gpus ||
				      !(hints->domain_attr->mr_mode & FI_MR_HMEM)))
		return false;
	if (!hints->domain_attr)
		return true;
	if (rail->transport == SIM_VERBS &&
	    (hints->domain_attr->mr_mode & VERBS_MR_MODE) != VERBS_MR_MODE)
		return false;
	return !differs(hints->domain_attr->name, rail->name);
}

static bool parse(const char *node, const char *service, union address *address)
{
	if (node) {
		*address = address_make(0, 0);
		if (inet_pton(AF_INET6, node, &address->v6.sin6_addr) == 1)
			address->any.sa_family = AF_INET6;
		else if (inet_pton(AF_INET, node, &address->v4.sin_addr) != 1)
			return false;
	}
	if (service)
		address_set_port(address, (uint16_t)strtoul(service, NULL, 10));
	return true;
}

static union address own_address(const struct sim_rail *rail, bool v6)
{
	union address address = address_make(v6 ? 0 : rail->address, 0);

	if (v6) {
		address.any.sa_family = AF_INET6;
		address.v6.sin6_addr = in6addr_loopback;
	}
	return address;
}

static void give(const union address *address, void **place, size_t *length)
{
	*length = address_size(address);
	*place = memcpy(allocate(*length), address, *length);
}

/* The first rail also has IPv6, and stands for any address that no other rail has. */
static bool has_address(const struct sim_rail *rail, const union address *address)
{
	const struct sim_rail *owner = address->any.sa_family == AF_INET
					       ? sim_host_rail_at(rail->host, address_host(address))
					       : NULL;

	return rail == (owner ? owner : rail->host->rails);
}

static bool set_addresses(const struct sim_rail *rail, const char *node, const char *service,
			  uint64_t flags, const struct fi_info *hints, struct fi_info *info)
{
	bool v6 = hints->addr_format == FI_SOCKADDR_IN6, named = node || service;
	union address source = own_address(rail, v6), destination = source;
	bool has_destination = hints->dest_addr || (named && !(flags & FI_SOURCE));

	if (hints->dest_addr)
		destination = address_copy(hints->dest_addr);
	if (!(flags & FI_SOURCE) && !parse(node, service, &destination))
		return false;
	source = hints->src_addr ? address_copy(hints->src_addr)
				 : own_address(rail, destination.any.sa_family == AF_INET6);
	if ((flags & FI_SOURCE && !parse(node, service, &source)) || !has_address(rail, &source))
		return false;
	info->addr_format = source.any.sa_family == AF_INET6 ? FI_SOCKADDR_IN6 : FI_SOCKADDR_IN;
	give(&source, &info->src_addr, &info->src_addrlen);
	if (has_destination)
		give(&destination, &info->dest_addr, &info->dest_addrlen);
	return hints->addr_format <= FI_SOCKADDR || hints->addr_format == info->addr_format;
}

static void set_queues(bool is_verbs, const struct fi_info *hints, struct fi_info *info)
{
	size_t depth = is_verbs ? 384 : 256;

	*info->tx_attr = (struct fi_tx_attr){
		.caps = FI_MSG | FI_RMA | FI_SEND | FI_READ | FI_WRITE,
		.msg_order = ORDER,
		.inject_size = is_verbs ? SIM_VERBS_INLINE_SIZE : SIM_TCP_INJECT_SIZE,
		.size = hints->tx_attr && hints->tx_attr->size ? hints->tx_attr->size : depth,
		.iov_limit = 4,
		.rma_iov_limit = is_verbs ? 1 : 4,
	};
	if (hints->ep_attr)
		info->ep_attr->rx_ctx_cnt = hints->ep_attr->rx_ctx_cnt;
	if (info->ep_attr->rx_ctx_cnt != FI_SHARED_CONTEXT)
		info->ep_attr->rx_ctx_cnt = 1;
	else if (!is_verbs)
		depth = 65536;
	*info->rx_attr = (struct fi_rx_attr){
		.caps = FI_MSG | FI_RMA | FI_RECV | FI_REMOTE_READ | FI_REMOTE_WRITE,
		.msg_order = ORDER,
		.size = hints->rx_attr && hints->rx_attr->size ? hints->rx_attr->size : depth,
		.iov_limit = 4,
	};
}

static void describe(const struct sim_rail *rail, uint32_t version, struct fi_info *info)
{
	bool is_verbs = rail->transport == SIM_VERBS;

	info->caps = info->tx_attr->caps | info->rx_attr->caps | FI_LOCAL_COMM | FI_REMOTE_COMM;
	info->ep_attr->type = FI_EP_MSG;
	info->ep_attr->protocol = is_verbs ? FI_PROTO_RDMA_CM_IB_RC : FI_PROTO_SOCK_TCP;
	info->ep_attr->max_msg_size = is_verbs ? 1U << 30 : SIZE_MAX;
	info->ep_attr->tx_ctx_cnt = 1;
	*info->domain_attr = (struct fi_domain_attr){
		.name = strdup(rail->name),
		.threading = FI_THREAD_SAFE,
		.control_progress = FI_PROGRESS_AUTO,
		.data_progress = FI_PROGRESS_AUTO,
		.resource_mgmt = FI_RM_ENABLED,
		.mr_mode = is_verbs ? VERBS_MR_MODE : 0,
		.mr_key_size = is_verbs ? 4 : 8,
		.mr_iov_limit = 1,
		.cq_cnt = 65536,
		.ep_cnt = 1 << 20,
		.max_ep_srx_ctx = 1 << 20,
	};
	info->fabric_attr->name = strdup("sim");
	info->fabric_attr->prov_name = strdup(sim_core_name(rail->transport));
	info->fabric_attr->prov_version = sim_core.release;
	info->fabric_attr->api_version = version;
}

static struct fi_info *make_offer(const struct sim_rail *rail, uint32_t version,
				  const struct fi_info *hints)
{
	struct fi_info *offer = fi_allocinfo();

	require(offer, "no memory for the simulator");
	set_queues(rail->transport == SIM_VERBS, hints, offer);
	describe(rail, version, offer);
	offer->caps |= hints->caps & FI_HMEM;
	return offer;
}

/*
 * Unless it is asked about an address, verbs lists each port's GID with each of its partition keys,
 * whatever the hints' format, the link layer and the state of the port. Returns the list's new end.
 */
static struct fi_info **offer_gids(const struct sim_rail *rail, uint32_t version,
				   const struct fi_info *hints, struct fi_info **last)
{
	const union address inner = address_make(rail->address, 0);

	for (size_t i = 0; i < weft_count(rail->pkeys); i++) {
		union address gid = sim_gid_make(&inner, rail->pkeys[i]);

		if (!rail->pkeys[i])
			continue;
		/* The port's number, in host order. */
		gid.ib.scope = 1;
		*last = make_offer(rail, version, hints);
		(*last)->addr_format = FI_SOCKADDR_IB;
		give(&gid, &(*last)->src_addr, &(*last)->src_addrlen);
		last = &(*last)->next;
	}
	return last;
}

int __wrap_fi_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
		      const struct fi_info *hints, struct fi_info **info)
{
	static const struct fi_info no_hints;
	struct fi_info **last = info;

	hints = hints ? hints : &no_hints;
	*info = NULL;
	/* libfabric 1.17 then fails, and 2.6 gives every device that address. */
	require(hints->addr_format != FI_SOCKADDR_IB || !hints->src_addr,
		"asks verbs for one InfiniBand address");
	SIM_EACH_RAIL (rail, sim_current->host) {
		struct fi_info *offer;

		if (!suits(rail, hints))
			continue;
		offer = make_offer(rail, version, hints);
		if (sim_rail_has_ip(rail) &&
		    set_addresses(rail, node, service, flags, hints, offer)) {
			*last = offer;
			last = &offer->next;
		} else {
			fi_freeinfo(offer);
		}
		if (rail->transport == SIM_VERBS && !node && !hints->src_addr && !hints->dest_addr)
			last = offer_gids(rail, version, hints, last);
	}
	return *info ? 0 : -FI_ENODATA;
}
