/*
 * The provider's only call of fi_getinfo. Asked for core providers only, libfabric filters nothing
 * by name, and the cores disagree about wildcards, address families and FI_NUMERICHOST. So names
 * are resolved by query.c, a core is only asked which of its interfaces fit, and its answer is
 * filtered here.
 */
#include "discovery/discover.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include <rdma/fi_errno.h>

#include "config/rail_names.h"
#include "diag/log.h"
#include "discovery/infiniband.h"
#include "discovery/interface.h"
#include "discovery/query.h"
#include "discovery/traits.h"
#include "discovery/verbs_filter.h"
#include "util/fi_compat.h"

/*
 * A flag of fi_getinfo that is private to libfabric. Without it, FI_PROVIDER="tcp;ofi_weft" would
 * hide tcp from us as well.
 */
#define CORE_PROVIDERS_ONLY (1ULL << 59)
/* Another: it also asks the cores that FI_PROVIDER leaves out. */
#define HIDDEN_PROVIDERS_TOO (1ULL << 60)
#define CORE_API_VERSION FI_VERSION(1, 17)

int weft_info_set_address(void **field, size_t *size, const void *sockaddr)
{
	size_t needed = sockaddr ? weft_sockaddr_size(sockaddr) : 0;
	void *copy = needed ? malloc(needed) : NULL;

	if (needed && !copy)
		return -FI_ENOMEM;
	if (copy)
		memcpy(copy, sockaddr, needed);
	free(*field);
	*field = copy;
	*size = needed;
	return 0;
}

/* Drops the utility providers from "tcp;ofi_weft" or "ofi_weft;^net". list is rewritten. */
static void keep_core_names(char *list)
{
	char *kept = list;

	for (const char *name = list; *name;) {
		size_t length = strcspn(name, ";");
		bool last = !name[length];

		if (length && strncasecmp(name + (*name == '^'), "ofi_", strlen("ofi_")) != 0) {
			if (kept != list)
				*kept++ = ';';
			memmove(kept, name, length);
			kept += length;
		}
		name += length + !last;
	}
	*kept = '\0';
}

static int hints_name_core(struct fi_info *hints, const char *providers)
{
	char *names, *second;

	if (!providers)
		return 0;
	names = strdup(providers);
	if (!names)
		return -FI_ENOMEM;
	keep_core_names(names);
	if (!*names) {
		free(names);
		return 0;
	}
	hints->fabric_attr->prov_name = names;

	/* We layer over one core, as libfabric asserts. Only exclusions may follow its name. */
	for (second = strchr(names, ';'); second; second = strchr(second + 1, ';')) {
		if (second[1] != '^')
			return -FI_ENODATA;
	}
	return 0;
}

/*
 * Puts in the hints the one address, if any, that selects an interface. A source address goes
 * without its port, because verbs binds to it for a moment, and an endpoint of ours may be
 * listening there. An InfiniBand address does not go at all; see infiniband.h.
 */
static int hints_pick_interface(struct fi_info *hints, const struct weft_query *query)
{
	union weft_sockaddr source = query->source;

	if (query->family == AF_IB)
		return 0;
	if (weft_sockaddr_is_concrete(&source)) {
		weft_sockaddr_set_port(&source, 0);
		hints->addr_format = weft_family_format(query->family);
		return weft_info_set_address(&hints->src_addr, &hints->src_addrlen, &source);
	}
	if (query->fabric || query->domain || !query->destination.any.sa_family)
		return 0;
	hints->addr_format = weft_family_format(query->family);
	return weft_info_set_address(&hints->dest_addr, &hints->dest_addrlen, &query->destination);
}

static int ask_cores(const struct weft_query *query, uint64_t flags, struct fi_info **offers)
{
	struct fi_info *hints = fi_allocinfo();
	int ret;

	if (!hints)
		return -FI_ENOMEM;
	hints->caps = FI_MSG | FI_RMA | FI_SEND | FI_RECV | FI_READ | FI_REMOTE_READ | FI_WRITE |
		      FI_REMOTE_WRITE;
	hints->ep_attr->type = FI_EP_MSG;
	hints->ep_attr->rx_ctx_cnt = query->srx ? FI_SHARED_CONTEXT : 0;
	hints->domain_attr->mr_mode =
		FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
	if (query->gpus) {
		hints->caps |= FI_HMEM;
		hints->domain_attr->mr_mode |= FI_MR_HMEM;
	}
	/*
	 * The worker's lock covers every call but an fi_endpoint that may block. In verbs that
	 * touches only the new endpoint and an atomic count, so the core's own locks would buy
	 * nothing.
	 */
	hints->domain_attr->threading = FI_THREAD_DOMAIN;
	hints->domain_attr->control_progress = FI_PROGRESS_MANUAL;
	hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;

	ret = hints_name_core(hints, query->providers);
	if (!ret)
		ret = hints_pick_interface(hints, query);
	flags = CORE_PROVIDERS_ONLY | (flags & WEFT_RESCAN);
	/* A rail may have another core than the one that FI_PROVIDER names. */
	if (hints->fabric_attr->prov_name && weft_sockaddr_is_concrete(&query->source) &&
	    weft_rails_are_named())
		flags |= HIDDEN_PROVIDERS_TOO;
	if (!ret)
		ret = fi_getinfo(CORE_API_VERSION, NULL, NULL, flags, hints, offers);
	fi_freeinfo(hints);
	return ret;
}

static bool name_fits(const char *wanted, const char *name)
{
	return !wanted || (name && !strcasecmp(wanted, name));
}

static bool address_fits(const struct fi_info *offer, const struct weft_query *query)
{
	union weft_sockaddr own;

	if (!weft_sockaddr_read(&own, offer->src_addr, offer->src_addrlen))
		return false;
	if (own.any.sa_family == AF_IB) {
		const union weft_sockaddr source = weft_query_ib_source(query);

		return query->admits_ib &&
		       weft_ib_offer_fits(offer, &own.ib, &source, &query->destination);
	}
	/* Asked for a loopback address, verbs answers with its devices' addresses. */
	return (!query->family || query->family == own.any.sa_family) &&
	       (!weft_sockaddr_is_concrete(&query->source) ||
		weft_sockaddr_same_host(&own, &query->source));
}

static bool offer_fits(const struct fi_info *offer, const struct weft_query *query)
{
	struct weft_traits traits;

	return weft_traits_find(offer->fabric_attr->prov_name, offer->fabric_attr->prov_version,
				&traits) &&
	       (traits.device || !query->gpus) &&
	       offer->ep_attr->protocol != FI_PROTO_RDMA_CM_IB_XRC &&
	       (offer->ep_attr->rx_ctx_cnt == FI_SHARED_CONTEXT) == query->srx &&
	       name_fits(query->fabric, offer->fabric_attr->name) &&
	       name_fits(query->domain, offer->domain_attr->name) && address_fits(offer, query);
}

/*
 * Gives an offer the query's addresses and traffic classes. A wildcard IP source is kept; the
 * offer's fabric and domain names then identify the interface that names the endpoint. An
 * InfiniBand endpoint always listens on one port's GID.
 */
static int offer_complete(struct fi_info *offer, const struct weft_query *query)
{
	union weft_sockaddr own, source = query->source, destination = query->destination;
	int ret;

	weft_sockaddr_read(&own, offer->src_addr, offer->src_addrlen);
	if (own.any.sa_family == AF_IB) {
		source = weft_query_ib_source(query);
		source = weft_ib_complete(&source, &own.ib);
		/* The query may have named the partition with another membership than ours. */
		source.ib.pkey = own.ib.pkey;
		if (destination.any.sa_family)
			destination = weft_ib_complete(&query->destination, &own.ib);
	} else if (!source.any.sa_family) {
		source = own;
		weft_sockaddr_set_port(&source, 0);
	}
	offer->addr_format = weft_family_format(source.any.sa_family);
	offer->fabric_attr->fabric = NULL;
	offer->domain_attr->domain = NULL;
	offer->domain_attr->tclass = query->domain_class;
	offer->tx_attr->tclass = query->tx_class ? query->tx_class : query->domain_class;

	ret = weft_info_set_address(&offer->src_addr, &offer->src_addrlen, &source);
	return ret ? ret
		   : weft_info_set_address(&offer->dest_addr, &offer->dest_addrlen, &destination);
}

static int sift(struct fi_info **offers, const struct weft_query *query)
{
	for (struct fi_info **place = offers, *offer; (offer = *place);) {
		if (offer_fits(offer, query)) {
			place = &offer->next;
		} else {
			*place = offer->next;
			offer->next = NULL;
			fi_freeinfo(offer);
		}
	}
	weft_ib_offers_arrange(offers);
	for (struct fi_info *offer = *offers; offer; offer = offer->next) {
		if (offer_complete(offer, query))
			return -FI_ENOMEM;
	}
	return 0;
}

int weft_discover(const char *node, const char *service, uint64_t flags, const struct fi_info *like,
		  bool srx, struct fi_info **cores)
{
	static const struct fi_info anything;
	struct weft_query query = { .srx = srx, .gpus = flags & FI_HMEM };
	struct fi_info *offers = NULL;
	int ret;

	*cores = NULL;
	if (!weft_query_init(&query, node, service, flags, like ? like : &anything))
		return -FI_ENODATA;

	ret = ask_cores(&query, flags, &offers);
	weft_verbs_filter_restore();
	if (!ret && !weft_sockaddr_is_concrete(&query.source))
		ret = weft_verbs_filter_apply(&offers);
	/* Given a destination, the core has put the interface of its route first. */
	if (!ret && !weft_sockaddr_is_concrete(&query.source) &&
	    !weft_sockaddr_is_concrete(&query.destination))
		ret = weft_interfaces_sort(&offers);
	if (!ret)
		ret = sift(&offers, &query);
	if (!ret && offers) {
		*cores = offers;
		return 0;
	}
	fi_freeinfo(offers);
	if (ret == -FI_ENOMEM)
		return ret;
	if (!query.gpus)
		weft_inform(FI_LOG_CORE,
			    "no verbs, tcp or net interface fits; weft_info tells more\n");
	return -FI_ENODATA;
}
