#include "discovery/query.h"

#include <netdb.h>
#include <strings.h>

#include "diag/log.h"
#include "util/fi_compat.h"
#include "wire/addr.h"

/* False unless bytes hold a whole address of the family, which may be AF_UNSPEC. */
static bool address_read(union weft_sockaddr *address, int family, const void *bytes, size_t size)
{
	return weft_sockaddr_read(address, bytes, size) &&
	       (!family || family == address->any.sa_family);
}

/* Reads the query's source or destination address. The first one fixes the family of both. */
static bool query_take(struct weft_query *query, union weft_sockaddr *address, const void *bytes,
		       size_t size)
{
	if (!address_read(address, query->family, bytes, size) ||
	    (address->any.sa_family == AF_IB && !query->admits_ib)) {
		weft_inform(FI_LOG_CORE,
			    "an address is not IPv4, IPv6 or InfiniBand in port space %#x, or not "
			    "in the format of the others\n",
			    WEFT_IB_PORT_SPACE);
		return false;
	}
	query->family = address->any.sa_family;
	query->admits_ib = query->family == AF_IB;
	return true;
}

static bool query_resolve_ib(struct weft_query *query, union weft_sockaddr *address,
			     const char *node, const char *service)
{
	union weft_sockaddr parsed;

	if (weft_sockaddr_ib_parse(&parsed, node, service))
		return query_take(query, address, &parsed, sizeof(parsed));
	weft_inform(FI_LOG_CORE,
		    "node %s, service %s is no InfiniBand address such as " WEFT_IB_SCHEME
		    "[GID]:0xffff:%#x:0:PORT\n",
		    node ? node : "(none)", service ? service : "(none)", WEFT_IB_PORT_SPACE);
	return false;
}

static bool query_resolve(struct weft_query *query, const char *node, const char *service,
			  uint64_t flags)
{
	struct addrinfo *found, wanted = {
		.ai_family = query->family,
		.ai_socktype = SOCK_STREAM,
		.ai_flags = (flags & FI_SOURCE ? AI_PASSIVE : 0) |
			    (flags & FI_NUMERICHOST ? AI_NUMERICHOST : 0),
	};
	union weft_sockaddr *address = flags & FI_SOURCE ? &query->source : &query->destination;
	/* A port to listen on, with no host, suits every format. */
	bool keeps_ib = query->admits_ib && !node && flags & FI_SOURCE, taken;
	struct weft_addr_words words;
	int ret;

	if (query->family == AF_IB ||
	    (node && !strncasecmp(node, WEFT_IB_SCHEME, strlen(WEFT_IB_SCHEME))))
		return query_resolve_ib(query, address, node, service);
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
	taken = query_take(query, address, found->ai_addr, found->ai_addrlen);
	query->admits_ib = keeps_ib;
	freeaddrinfo(found);
	return taken;
}

static bool query_take_format(struct weft_query *query, uint32_t format)
{
	bool is_open = format == FI_FORMAT_UNSPEC || format == FI_SOCKADDR;

	query->family = weft_format_family(format);
	query->admits_ib = is_open || query->family == AF_IB;
	if (!query->family && !is_open && format != WEFT_SOCKADDR_IP) {
		weft_inform(FI_LOG_CORE, "address format %u is not IPv4, IPv6 or InfiniBand\n",
			    format);
		return false;
	}
	return true;
}

bool weft_query_init(struct weft_query *query, const char *node, const char *service,
		     uint64_t flags, const struct fi_info *like)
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

union weft_sockaddr weft_query_ib_source(const struct weft_query *query)
{
	if (query->source.any.sa_family == AF_IB)
		return query->source;
	return weft_sockaddr_ib_make(&in6addr_any, 0, weft_sockaddr_port(&query->source));
}
