/*
 * Socket addresses as applications and the cores pass them: IPv4, IPv6, and InfiniBand's own
 * (FI_SOCKADDR_IB). Needs no lock.
 */
#ifndef WEFT_SOCKADDR_H
#define WEFT_SOCKADDR_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

/* The top bit of a partition key says that the port is a full member; the rest is the partition. */
#define WEFT_PKEY_FULL_MEMBER 0x8000
#define WEFT_PKEY_DEFAULT 0xffff
/* The RDMA connection manager's port space for InfiniBand addresses, RDMA_PS_IB. */
#define WEFT_IB_PORT_SPACE 0x13f
#define WEFT_IB_SCHEME "fi_sockaddr_ib://"

/* librdmacm's struct sockaddr_ib. All but the family is in network byte order. */
struct weft_sockaddr_ib {
	sa_family_t family;
	uint16_t pkey; /* the partition key; 0 if it is left open */
	uint32_t flow;
	struct in6_addr gid;   /* names a port of a device: a subnet prefix, and the port's GUID */
	uint64_t service;      /* the service id: a port space, above a 16-bit port number */
	uint64_t service_mask; /* the bits of service that are not left to the kernel */
	uint64_t scope;        /* the kernel ignores it */
};

_Static_assert(sizeof(struct weft_sockaddr_ib) == 48, "as librdmacm and libfabric have it");

union weft_sockaddr {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
	struct weft_sockaddr_ib ib;
};

/* The size of a socket address of the family; 0 for one that we do not know. */
size_t weft_family_size(sa_family_t family);
/* Between a family and libfabric's addr_format. Each gives 0 for what has no counterpart. */
uint32_t weft_family_format(sa_family_t family);
sa_family_t weft_format_family(uint32_t format);

/* As weft_family_size, for an address at any alignment. */
size_t weft_sockaddr_size(const void *sockaddr);
/*
 * False, and leaves sockaddr without a family, unless bytes hold a whole address that we can use.
 * That rules out a service id in another port space than ours. bytes may be NULL.
 */
bool weft_sockaddr_read(union weft_sockaddr *sockaddr, const void *bytes, size_t size);

/* The host's part: 4 bytes of IPv4, 16 of IPv6, or the 16 of a GID. */
const uint8_t *weft_sockaddr_host(const union weft_sockaddr *sockaddr, size_t *size);
/* Whether it names one host: it has a family, and is not the wildcard. */
bool weft_sockaddr_is_concrete(const union weft_sockaddr *sockaddr);
bool weft_sockaddr_same_host(const union weft_sockaddr *a, const union weft_sockaddr *b);
/* Adds steps to the host's part, as a number. */
void weft_sockaddr_advance(union weft_sockaddr *sockaddr, size_t steps);

/* In host byte order. */
uint16_t weft_sockaddr_port(const union weft_sockaddr *sockaddr);
void weft_sockaddr_set_port(union weft_sockaddr *sockaddr, uint16_t port);

/* An InfiniBand address in the form in which we hand them out. pkey is in network byte order. */
union weft_sockaddr weft_sockaddr_ib_make(const void *gid, uint16_t pkey, uint16_t port);

/*
 * Reads "fi_sockaddr_ib://[GID]:PKEY:SPACE:SCOPE[:PORT]", with or without the scheme, or a GID
 * alone. service, if not NULL, is a port number, and then node must have none. Without a node, the
 * GID is the wildcard. On failure sockaddr has no family.
 */
bool weft_sockaddr_ib_parse(union weft_sockaddr *sockaddr, const char *node, const char *service);

/* Writes the address as fi_av_straddr gives it. Returns what snprintf does. */
int weft_sockaddr_print(const union weft_sockaddr *sockaddr, char *text, size_t size);

#endif
