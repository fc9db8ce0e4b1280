/*
 * The provider's only call of fi_getinfo. Asked for core providers only, libfabric filters nothing
 * by name, and the cores disagree about wildcards, address families and FI_NUMERICHOST. So names
 * are resolved here, a core is only asked which of its interfaces fit, and its answer is filtered
 * here too.
 */
#include "discovery/discover.h"

#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include <rdma/fi_errno.h>

#include "config/rail_names.h"
#include "diag/log.h"
#include "discovery/interface.h"
#include "discovery/traits.h"
#include "discovery/verbs_filter.h"
#include "util/fi_compat.h"
#include "wire/addr.h"

/*
 * A flag of fi_getinfo that is private to libfabric. Without it, FI_PROVIDER="tcp;ofi_weft" would
 * hide tcp from us as well.
 */
#define CORE_PROVIDERS_ONLY (1ULL << 59)
/* Another: it also asks the cores that FI_PROVIDER leaves out. */
#define HIDDEN_PROVIDERS_TOO (1ULL << 60)
#define CORE_API_VERSION FI_VERSION(1, 17)

struct query {
	const char *providers, *fabric, *domain; /* each may be NULL */
	int family;
	union weft_sockaddr source, destination; /* AF_UNSPEC if absent */
	uint32_t domain_class, tx_class;
	bool srx;
};

static uint32_t address_format(const union weft_sockaddr *address)
{
	return address->any.sa_family == AF_INET ? FI_SOCKADDR_IN : FI_SOCKADDR_IN6;
}

static in_port_t *address_port(union weft_sockaddr *address)
{
	return address->any.sa_family == AF_INET ? &address->v4.sin_port : &address->v6.sin6_port;
}

static bool address_is_concrete(const union weft_sockaddr *address)
{
	if (address->any.sa_family == AF_INET)
		return address->v4.sin_addr.s_addr != htonl(INADDR_ANY);
	return address->any.sa_family && !IN6_IS_ADDR_UNSPECIFIED(&address->v6.sin6_addr);
}

/* a and b must have the same address family. */
static bool address_same_host(const union weft_sockaddr *a, const union weft_sockaddr *b)
{
	if (a->any.sa_family == AF_INET)
		return a->v4.sin_addr.s_addr == b->v4.sin_addr.s_addr;
	return IN6_ARE_ADDR_EQUAL(&a->v6.sin6_addr, &b->v6.sin6_addr);
}

/* False unless bytes hold a whole IP address of the family, which may be AF_UNSPEC. */
static bool address_read(union weft_sockaddr *address, int family, const void *bytes, size_t size)
{
	size_t needed;

	memset(address, 0, sizeof(*address));
	if (!bytes)
		return false;
	memcpy(address, bytes, size < sizeof(*address) ? size : sizeof(*address));
	needed = weft_sockaddr_size(address);
	return needed && size >= needed && (!family || family == address->any.sa_family);
}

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

/* Reads the query's source or destination address. The first one fixes the family of both. */
static bool query_take(struct query *query, union weft_sockaddr *address, const void *bytes,
		       size_t size)
{
	if (!address_read(address, query->family, bytes, size)) {
		weft_inform(FI_LOG_CORE, "an address is not IPv4 or IPv6, or not in the format of "
					 "the others\n");
		return false;
	}
	query->family = address->any.sa_family;
	return true;
}

static bool query_resolve(struct query *query, const char *node, const char *service,
			  uint64_t flags)
{
	struct addrinfo *found, wanted = {
		.ai_family = query->family,
		.ai_socktype = SOCK_STREAM,
		.ai_flags = (flags & FI_SOURCE ? AI_PASSIVE : 0) |
			    (flags & FI_NUMERICHOST ? AI_NUMERICHOST : 0),
	};
	struct weft_addr_words words;
	bool taken;
	int ret;

	if (node && strstr(node, "://")) {
		if (service || !weft_addr_split(node, &words)) {
			weft_inform(FI_LOG_CORE, "%s is no socket address, or has a service too\n",
				    node);
			return false;
		}
		node = *words.host ? words.host : NULL;
		service = words.port;
	}

	ret = getaddrinfo(node, service, &wanted, &found);
	if (ret) {
		weft_inform(FI_LOG_CORE, "cannot resolve node %s, service %s: %s\n",
			    node ? node : "(none)", service ? service : "(none)",
			    gai_strerror(ret));
		return false;
	}
	taken = query_take(query, flags & FI_SOURCE ? &query->source : &query->destination,
			   found->ai_addr, found->ai_addrlen);
	freeaddrinfo(found);
	return taken;
}

static bool query_take_format(struct query *query, uint32_t format)
{
	if (format == FI_SOCKADDR_IN)
		query->family = AF_INET;
	else if (format == FI_SOCKADDR_IN6)
		query->family = AF_INET6;
	else if (format != FI_FORMAT_UNSPEC && format != FI_SOCKADDR &&
		 format != WEFT_SOCKADDR_IP) {
		weft_inform(FI_LOG_CORE, "address format %u is neither IPv4 nor IPv6\n", format);
		return false;
	}
	return true;
}

/*
 * node and service replace like's source address with FI_SOURCE, and its destination address
 * without.
 */
static bool query_init(struct query *query, const char *node, const char *service, uint64_t flags,
		       const struct fi_info *like)
{
	bool named = node || service;

	if (like->fabric_attr) {
		query->providers = like->fabric_attr->prov_name;
		query->fabric = like->fabric_attr->name;
	}
	if (like->domain_attr) {
		query->domain = like->domain_attr->name;
		query->domain_class = like->domain_attr->tclass;
	}
	query->tx_class = like->tx_attr ? like->tx_attr->tclass : FI_TC_UNSPEC;

	if (!query_take_format(query, like->addr_format))
		return false;
	if (like->src_addr && !(named && (flags & FI_SOURCE)) &&
	    !query_take(query, &query->source, like->src_addr, like->src_addrlen))
		return false;
	if (like->dest_addr && !(named && !(flags & FI_SOURCE)) &&
	    !query_take(query, &query->destination, like->dest_addr, like->dest_addrlen))
		return false;
	return !named || query_resolve(query, node, service, flags);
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
 * listening there.
 */
static int hints_pick_interface(struct fi_info *hints, const struct query *query)
{
	union weft_sockaddr source = query->source;

	if (address_is_concrete(&source)) {
		*address_port(&source) = 0;
		hints->addr_format = address_format(&source);
		return weft_info_set_address(&hints->src_addr, &hints->src_addrlen, &source);
	}
	if (query->fabric || query->domain || !query->destination.any.sa_family)
		return 0;
	hints->addr_format = address_format(&query->destination);
	return weft_info_set_address(&hints->dest_addr, &hints->dest_addrlen, &query->destination);
}

static int ask_cores(const struct query *query, uint64_t flags, struct fi_info **offers)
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
	if (hints->fabric_attr->prov_name && hints->src_addr && weft_rails_are_named())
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

/* Whether a core's offer suits the query. Also reads the offer's source address into local. */
static bool offer_fits(const struct fi_info *offer, const struct query *query,
		       union weft_sockaddr *local)
{
	struct weft_traits traits;

	return weft_traits_find(offer->fabric_attr->prov_name, offer->fabric_attr->prov_version,
				&traits) &&
	       offer->ep_attr->protocol != FI_PROTO_RDMA_CM_IB_XRC &&
	       (offer->ep_attr->rx_ctx_cnt == FI_SHARED_CONTEXT) == query->srx &&
	       name_fits(query->fabric, offer->fabric_attr->name) &&
	       name_fits(query->domain, offer->domain_attr->name) &&
	       address_read(local, query->family, offer->src_addr, offer->src_addrlen) &&
	       /* Asked for a loopback address, verbs answers with its devices' addresses. */
	       (!address_is_concrete(&query->source) || address_same_host(local, &query->source));
}

/*
 * Gives an offer the query's addresses and traffic classes. A wildcard source address is kept; the
 * offer's fabric and domain names then identify the interface that names the endpoint.
 */
static int offer_complete(struct fi_info *offer, const struct query *query,
			  union weft_sockaddr *local)
{
	int ret;

	if (query->source.any.sa_family)
		*local = query->source;
	else
		*address_port(local) = 0;
	offer->addr_format = address_format(local);
	offer->fabric_attr->fabric = NULL;
	offer->domain_attr->domain = NULL;
	offer->domain_attr->tclass = query->domain_class;
	offer->tx_attr->tclass = query->tx_class ? query->tx_class : query->domain_class;

	ret = weft_info_set_address(&offer->src_addr, &offer->src_addrlen, local);
	return ret ? ret
		   : weft_info_set_address(&offer->dest_addr, &offer->dest_addrlen,
					   &query->destination);
}

static int sift(struct fi_info **offers, const struct query *query)
{
	while (*offers) {
		struct fi_info *offer = *offers;
		union weft_sockaddr local;

		if (offer_fits(offer, query, &local)) {
			if (offer_complete(offer, query, &local))
				return -FI_ENOMEM;
			offers = &offer->next;
		} else {
			*offers = offer->next;
			offer->next = NULL;
			fi_freeinfo(offer);
		}
	}
	return 0;
}

int weft_discover(const char *node, const char *service, uint64_t flags, const struct fi_info *like,
		  bool srx, struct fi_info **cores)
{
	static const struct fi_info anything;
	struct query query = { .srx = srx };
	struct fi_info *offers = NULL;
	int ret;

	*cores = NULL;
	if (!query_init(&query, node, service, flags, like ? like : &anything))
		return -FI_ENODATA;

	ret = ask_cores(&query, flags, &offers);
	weft_verbs_filter_restore();
	if (!ret && !address_is_concrete(&query.source))
		ret = weft_verbs_filter_apply(&offers);
	/* Given a destination, the core has put the interface of its route first. */
	if (!ret && !address_is_concrete(&query.source) && !address_is_concrete(&query.destination))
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
	weft_inform(FI_LOG_CORE, "no verbs, tcp or net interface fits; weft_info tells more\n");
	return -FI_ENODATA;
}
