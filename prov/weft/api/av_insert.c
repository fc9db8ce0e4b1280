/* fi_av_insert, fi_av_insertsvc and fi_av_insertsym, and the reporting of each address's result. */
#include <ctype.h>
#include <limits.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>

#include "api/fid_av.h"
#include "api/fid_eq.h"
#include "util/fi_compat.h"

#define WEFT_INSERT_FLAGS (FI_MORE | FI_SYNC_ERR | FI_AV_USER_ID | WEFT_FIREWALL_ADDR)

/* One insertion call in progress. */
struct weft_insertion {
	struct weft_fid_av *av;
	fi_addr_t *results; /* the caller's fi_addr array; may be NULL */
	uint64_t flags;
	void *context;   /* with FI_SYNC_ERR, the caller's array of errors */
	size_t index;    /* position of the next address in the call */
	size_t inserted; /* addresses that have succeeded */
};

static int weft_insertion_begin(struct weft_insertion *insertion, struct fid_av *fid, size_t count,
				fi_addr_t *results, uint64_t flags, void *context)
{
	struct weft_fid_av *av = weft_owner(fid, struct weft_fid_av, fid);

	*insertion = (struct weft_insertion){ av, results, flags, context, 0, 0 };
	if (flags & ~WEFT_INSERT_FLAGS || (flags & FI_SYNC_ERR && av->flags & FI_EVENT))
		return -FI_EBADFLAGS;
	if (count > INT_MAX || (flags & FI_SYNC_ERR && !context) ||
	    (flags & FI_AV_USER_ID && (!results || av->flags & FI_AV_USER_ID)))
		return -FI_EINVAL;
	return av->flags & FI_EVENT && !av->eq ? -FI_ENOEQ : 0;
}

static bool weft_insertion_is_valid(const struct weft_fid_av *av,
				    const union weft_sockaddr *sockaddr)
{
	struct weft_addr addr;

	if (sockaddr->any.sa_family != av->family)
		return false;
	weft_addr_from_sockaddr(&addr, sockaddr);
	return weft_addr_has_port(&addr) && !weft_addr_is_wildcard(&addr);
}

static fi_addr_t weft_insertion_store(const struct weft_insertion *insertion,
				      const union weft_sockaddr *sockaddr)
{
	struct weft_fid_av *av = insertion->av;
	struct weft_av_entry *entry;
	fi_addr_t addr;

	weft_domain_enter(&av->domain->shared);
	entry = weft_av_add(&av->table, sockaddr);
	if (entry && insertion->flags & WEFT_FIREWALL_ADDR)
		entry->firewalled = true;
	if (entry && insertion->flags & FI_AV_USER_ID)
		weft_av_rename(&av->table, entry, insertion->results[insertion->index]);
	else if (entry && av->flags & FI_AV_USER_ID && entry->insertions == 1)
		weft_av_rename(&av->table, entry, FI_ADDR_NOTAVAIL);
	addr = entry ? entry->index : FI_ADDR_NOTAVAIL;
	weft_domain_leave(&av->domain->shared);
	return addr;
}

static void weft_insertion_add(struct weft_insertion *insertion,
			       const union weft_sockaddr *sockaddr)
{
	struct weft_fid_av *av = insertion->av;
	const struct fi_eq_entry entry = { &av->fid.fid, insertion->context, insertion->index };
	fi_addr_t addr = FI_ADDR_NOTAVAIL;
	int error = FI_EADDRNOTAVAIL;

	if (weft_insertion_is_valid(av, sockaddr)) {
		addr = weft_insertion_store(insertion, sockaddr);
		error = addr == FI_ADDR_NOTAVAIL ? FI_ENOMEM : 0;
	}
	if (insertion->results)
		insertion->results[insertion->index] = addr;
	if (insertion->flags & FI_SYNC_ERR)
		((int *)insertion->context)[insertion->index] = error;
	if (error && av->flags & FI_EVENT)
		weft_eq_announce(av->eq, FI_AV_COMPLETE, &entry, error);
	insertion->inserted += !error;
	insertion->index++;
}

static int weft_insertion_end(const struct weft_insertion *insertion)
{
	struct weft_fid_av *av = insertion->av;
	const struct fi_eq_entry entry = { &av->fid.fid, insertion->context, insertion->inserted };

	if (av->flags & FI_EVENT)
		return weft_eq_announce(av->eq, FI_AV_COMPLETE, &entry, 0);
	return (int)insertion->inserted;
}

int weft_av_insert(struct fid_av *fid, const void *addresses, size_t count, fi_addr_t *results,
		   uint64_t flags, void *context)
{
	struct weft_insertion insertion;
	int ret = weft_insertion_begin(&insertion, fid, count, results, flags, context);
	size_t size = weft_family_size(insertion.av->family);

	if (ret || (count && !addresses))
		return ret ? ret : -FI_EINVAL;
	for (size_t i = 0; i < count; i++) {
		const char *address = (const char *)addresses + i * size;
		union weft_sockaddr sockaddr;

		weft_sockaddr_read(&sockaddr, address, size);
		weft_insertion_add(&insertion, &sockaddr);
	}
	return weft_insertion_end(&insertion);
}

/* A GID without a partition key gets the domain's. There are no host names for GIDs. */
static bool weft_av_resolve_gid(const struct weft_fid_av *av, const char *node, const char *service,
				union weft_sockaddr *sockaddr)
{
	if (!weft_sockaddr_ib_parse(sockaddr, node, service))
		return false;
	if (!sockaddr->ib.pkey)
		sockaddr->ib.pkey = weft_domain_address(av->domain)->ib.pkey;
	return true;
}

/* Leaves sockaddr without a family if there is no such host or service. */
static bool weft_av_resolve(const struct weft_fid_av *av, const char *node, const char *service,
			    int flags, union weft_sockaddr *sockaddr)
{
	const struct addrinfo hints = { .ai_family = av->family,
					.ai_socktype = SOCK_STREAM,
					.ai_flags = flags };
	struct addrinfo *found;

	if (av->family == AF_IB)
		return weft_av_resolve_gid(av, node, service, sockaddr);
	*sockaddr = (union weft_sockaddr){ .ib = { 0 } };
	if (getaddrinfo(node, service, &hints, &found))
		return false;
	weft_sockaddr_read(sockaddr, found->ai_addr, found->ai_addrlen);
	freeaddrinfo(found);
	return true;
}

int weft_av_insert_service(struct fid_av *fid, const char *node, const char *service,
			   fi_addr_t *result, uint64_t flags, void *context)
{
	struct weft_insertion insertion;
	union weft_sockaddr sockaddr = { .ib = { 0 } };
	struct weft_addr_words words;
	int ret;

	if (!node || service || !strstr(node, "://"))
		return weft_av_insert_symmetric(fid, node, 1, service, 1, result, flags, context);
	ret = weft_insertion_begin(&insertion, fid, 1, result, flags, context);
	if (ret)
		return ret;
	if (insertion.av->family == AF_IB)
		weft_av_resolve_gid(insertion.av, node, NULL, &sockaddr);
	else if (weft_addr_split(node, &words))
		weft_av_resolve(insertion.av, words.host, words.port, 0, &sockaddr);
	weft_insertion_add(&insertion, &sockaddr);
	return weft_insertion_end(&insertion);
}

/* Where the number at the end of a host's name begins. */
static size_t weft_av_name_stem(const char *node)
{
	size_t stem = strlen(node);

	while (stem && isdigit((unsigned char)node[stem - 1]))
		stem--;
	return stem;
}

/* The host that comes steps after node: by address, or by the number that ends its name. */
static void weft_av_resolve_nth(const struct weft_fid_av *av, const char *node, size_t steps,
				const char *service, union weft_sockaddr *sockaddr)
{
	size_t stem = weft_av_name_stem(node);
	char name[NI_MAXHOST];

	if (weft_av_resolve(av, node, service, AI_NUMERICHOST, sockaddr)) {
		weft_sockaddr_advance(sockaddr, steps);
		return;
	}
	if (steps)
		snprintf(name, sizeof(name), "%.*s%0*lu", (int)stem, node, (int)strlen(node + stem),
			 strtoul(node + stem, NULL, 10) + steps);
	weft_av_resolve(av, steps ? name : node, service, 0, sockaddr);
}

int weft_av_insert_symmetric(struct fid_av *fid, const char *node, size_t nodes,
			     const char *service, size_t services, fi_addr_t *results,
			     uint64_t flags, void *context)
{
	struct weft_insertion insertion;
	size_t count;
	int ret;

	if (!node || !service || __builtin_mul_overflow(nodes, services, &count) ||
	    (nodes > 1 && !node[weft_av_name_stem(node)] && !strchr(node, ':')))
		return -FI_EINVAL;
	ret = weft_insertion_begin(&insertion, fid, count, results, flags, context);
	if (ret)
		return ret;
	for (size_t i = 0; i < nodes && count; i++) {
		union weft_sockaddr sockaddr;
		size_t port;

		weft_av_resolve_nth(insertion.av, node, i, service, &sockaddr);
		port = weft_sockaddr_port(&sockaddr);
		for (size_t j = 0; j < services; j++, port++) {
			weft_sockaddr_set_port(&sockaddr, port <= UINT16_MAX ? (uint16_t)port : 0);
			weft_insertion_add(&insertion, &sockaddr);
		}
	}
	return weft_insertion_end(&insertion);
}
