#include "wire/sockaddr.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <endian.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include <rdma/fabric.h>

#define WEFT_PORT_BITS 16

static const struct weft_family {
	sa_family_t family;
	uint32_t format;
	size_t size;
} weft_families[] = {
	{ AF_INET, FI_SOCKADDR_IN, sizeof(struct sockaddr_in) },
	{ AF_INET6, FI_SOCKADDR_IN6, sizeof(struct sockaddr_in6) },
	{ AF_IB, FI_SOCKADDR_IB, sizeof(struct weft_sockaddr_ib) },
	{ AF_UNSPEC, FI_FORMAT_UNSPEC, 0 },
};

static const struct weft_family *weft_family_find(sa_family_t family)
{
	const struct weft_family *row = weft_families;

	while (row->family && row->family != family)
		row++;
	return row;
}

size_t weft_family_size(sa_family_t family)
{
	return weft_family_find(family)->size;
}

uint32_t weft_family_format(sa_family_t family)
{
	return weft_family_find(family)->format;
}

sa_family_t weft_format_family(uint32_t format)
{
	const struct weft_family *row = weft_families;

	while (row->family && row->format != format)
		row++;
	return row->family;
}

size_t weft_sockaddr_size(const void *sockaddr)
{
	sa_family_t family;

	memcpy(&family, sockaddr, sizeof(family));
	return weft_family_size(family);
}

/* An address without a port may have no service id at all, as the origin of a dial has none. */
static bool weft_service_is_ours(const struct weft_sockaddr_ib *ib)
{
	return !ib->service || be64toh(ib->service) >> WEFT_PORT_BITS == WEFT_IB_PORT_SPACE;
}

bool weft_sockaddr_read(union weft_sockaddr *sockaddr, const void *bytes, size_t size)
{
	size_t needed = bytes && size >= sizeof(sa_family_t) ? weft_sockaddr_size(bytes) : 0;

	memset(sockaddr, 0, sizeof(*sockaddr));
	if (!needed || needed > size)
		return false;
	memcpy(sockaddr, bytes, needed);
	if (sockaddr->any.sa_family == AF_IB && !weft_service_is_ours(&sockaddr->ib))
		sockaddr->any.sa_family = AF_UNSPEC;
	return sockaddr->any.sa_family;
}

const uint8_t *weft_sockaddr_host(const union weft_sockaddr *sockaddr, size_t *size)
{
	if (sockaddr->any.sa_family == AF_INET) {
		*size = sizeof(struct in_addr);
		return (const uint8_t *)&sockaddr->v4.sin_addr;
	}
	*size = sizeof(struct in6_addr);
	return sockaddr->any.sa_family == AF_IB ? sockaddr->ib.gid.s6_addr
						: sockaddr->v6.sin6_addr.s6_addr;
}

bool weft_sockaddr_is_concrete(const union weft_sockaddr *sockaddr)
{
	size_t size;
	const uint8_t *host = weft_sockaddr_host(sockaddr, &size);

	return sockaddr->any.sa_family && memcmp(host, &in6addr_any, size) != 0;
}

bool weft_sockaddr_same_host(const union weft_sockaddr *a, const union weft_sockaddr *b)
{
	size_t size;
	const uint8_t *first = weft_sockaddr_host(a, &size), *second = weft_sockaddr_host(b, &size);

	return a->any.sa_family == b->any.sa_family && !memcmp(first, second, size);
}

void weft_sockaddr_advance(union weft_sockaddr *sockaddr, size_t steps)
{
	size_t size;
	uint8_t *bytes = (uint8_t *)weft_sockaddr_host(sockaddr, &size);

	for (; size-- > 0; steps >>= 8) {
		steps += bytes[size];
		bytes[size] = (uint8_t)steps;
	}
}

/* Both versions of IP keep the port at the same offset. */
uint16_t weft_sockaddr_port(const union weft_sockaddr *sockaddr)
{
	return sockaddr->any.sa_family == AF_IB ? (uint16_t)be64toh(sockaddr->ib.service)
						: ntohs(sockaddr->v4.sin_port);
}

void weft_sockaddr_set_port(union weft_sockaddr *sockaddr, uint16_t port)
{
	if (sockaddr->any.sa_family != AF_IB) {
		sockaddr->v4.sin_port = htons(port);
		return;
	}
	/* The kernel still picks a port in place of 0. */
	sockaddr->ib.service = htobe64((uint64_t)WEFT_IB_PORT_SPACE << WEFT_PORT_BITS | port);
	sockaddr->ib.service_mask = UINT64_MAX;
}

union weft_sockaddr weft_sockaddr_ib_make(const void *gid, uint16_t pkey, uint16_t port)
{
	union weft_sockaddr sockaddr = { .ib = { .family = AF_IB, .pkey = pkey } };

	memcpy(&sockaddr.ib.gid, gid, sizeof(sockaddr.ib.gid));
	weft_sockaddr_set_port(&sockaddr, port);
	return sockaddr;
}

/* Reads a 16-bit number at *text, in decimal or with 0x, and moves past it. */
static bool weft_number_take(const char **text, uint16_t *number)
{
	unsigned long value;
	char *end;

	if (!isdigit((unsigned char)**text))
		return false;
	value = strtoul(*text, &end, strncasecmp(*text, "0x", strlen("0x")) ? 10 : 16);
	*text = end;
	*number = (uint16_t)value;
	return value <= UINT16_MAX;
}

/* The numbers that follow the GID in libfabric's text. */
enum weft_ib_field {
	WEFT_IB_PKEY,
	WEFT_IB_SPACE,
	WEFT_IB_SCOPE,
	WEFT_IB_PORT,
	WEFT_IB_FIELDS,
};

static bool weft_ib_node_parse(const char *node, struct in6_addr *gid,
			       uint16_t fields[WEFT_IB_FIELDS])
{
	char text[INET6_ADDRSTRLEN];
	int used = 0, count = 0;

	if (!strncasecmp(node, WEFT_IB_SCHEME, strlen(WEFT_IB_SCHEME)))
		node += strlen(WEFT_IB_SCHEME);
	if (inet_pton(AF_INET6, node, gid) == 1)
		return true;
	if (sscanf(node, "[%45[^]]]%n", text, &used) != 1 || !used ||
	    inet_pton(AF_INET6, text, gid) != 1)
		return false;
	for (node += used; *node == ':' && count < WEFT_IB_FIELDS; count++) {
		node++;
		if (!weft_number_take(&node, &fields[count]))
			return false;
	}
	/* With fewer numbers, the port of "[GID]:7471" would be taken for a partition key. */
	return !*node && count > WEFT_IB_SCOPE &&
	       (!fields[WEFT_IB_SPACE] || fields[WEFT_IB_SPACE] == WEFT_IB_PORT_SPACE);
}

bool weft_sockaddr_ib_parse(union weft_sockaddr *sockaddr, const char *node, const char *service)
{
	uint16_t fields[WEFT_IB_FIELDS] = { 0 }, *port = &fields[WEFT_IB_PORT];
	struct in6_addr gid = IN6ADDR_ANY_INIT;

	memset(sockaddr, 0, sizeof(*sockaddr));
	if (node && !weft_ib_node_parse(node, &gid, fields))
		return false;
	if (service && (*port || !weft_number_take(&service, port) || *service))
		return false;
	*sockaddr = weft_sockaddr_ib_make(&gid, htons(fields[WEFT_IB_PKEY]), *port);
	return true;
}

/* libfabric prints an InfiniBand address without its port, though it reads one. We print it. */
int weft_sockaddr_print(const union weft_sockaddr *sockaddr, char *text, size_t size)
{
	sa_family_t family = sockaddr->any.sa_family;
	unsigned port = weft_sockaddr_port(sockaddr);
	char host[INET6_ADDRSTRLEN];
	size_t host_size;

	inet_ntop(family == AF_INET ? AF_INET : AF_INET6, weft_sockaddr_host(sockaddr, &host_size),
		  host, sizeof(host));
	if (family == AF_INET)
		return snprintf(text, size, "fi_sockaddr_in://%s:%u", host, port);
	if (family == AF_INET6)
		return snprintf(text, size, "fi_sockaddr_in6://[%s]:%u", host, port);
	return snprintf(text, size, WEFT_IB_SCHEME "[%s]:0x%x:0x%x:0x0:%u", host,
			ntohs(sockaddr->ib.pkey), WEFT_IB_PORT_SPACE, port);
}
