/*
 * An endpoint's name, its listening host address and port, in the one form that is compared, hashed
 * and sent. Needs no lock.
 */
#ifndef WEFT_ADDR_H
#define WEFT_ADDR_H

#include <string.h>

#include "wire/sockaddr.h"

#define WEFT_ADDR_TEXT (INET6_ADDRSTRLEN + sizeof("[]:65535"))

/*
 * Network byte order; an IPv4 address is mapped into IPv6. An InfiniBand address has its GID in ip.
 * Its partition key is no part of the name: a listener takes the dials of all its port's
 * partitions.
 */
struct weft_addr {
	uint8_t ip[16];
	uint8_t port[2];
};

void weft_addr_from_sockaddr(struct weft_addr *addr, const union weft_sockaddr *sockaddr);
/* False unless weft_sockaddr_read takes the bytes. */
bool weft_addr_read(struct weft_addr *addr, const void *bytes, size_t size);
/*
 * The socket address by which addr is reached from own. That gives what a name lacks: whether it is
 * a GID, the partition key, and the interface of an IPv6 link-local address. Returns its size.
 */
size_t weft_addr_to_sockaddr(const struct weft_addr *addr, const union weft_sockaddr *own,
			     union weft_sockaddr *sockaddr);

static inline int weft_addr_compare(const struct weft_addr *a, const struct weft_addr *b)
{
	return memcmp(a, b, sizeof(*a));
}

bool weft_addr_is_v4(const struct weft_addr *addr);
bool weft_addr_same_host(const struct weft_addr *a, const struct weft_addr *b);
uint64_t weft_addr_hash(const struct weft_addr *addr);
bool weft_addr_is_wildcard(const struct weft_addr *addr);
bool weft_addr_has_port(const struct weft_addr *addr);
/* In host byte order. */
uint16_t weft_addr_port(const struct weft_addr *addr);
/* Formats addr as "10.0.0.1:7471", or if it is IPv6 or a GID, as "[::1]:7471". Returns text. */
char *weft_addr_text(const struct weft_addr *addr, char text[WEFT_ADDR_TEXT]);

struct weft_addr_words {
	char host[256]; /* may be empty */
	char port[32];  /* "0" if the text has none */
};

/* Splits "fi_sockaddr_in://10.0.0.1:7471" or "fi_sockaddr_in6://[::1]:7471?key=value". */
bool weft_addr_split(const char *text, struct weft_addr_words *words);

#endif
