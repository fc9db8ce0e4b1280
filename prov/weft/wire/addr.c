#include "wire/addr.h"

#include <arpa/inet.h>
#include <stdio.h>

#include "util/hash.h"
#include "wire/bytes.h"

static const uint8_t weft_v4_prefix[12] = { [10] = 0xff, [11] = 0xff };

bool weft_addr_is_v4(const struct weft_addr *addr)
{
	return !memcmp(addr->ip, weft_v4_prefix, sizeof(weft_v4_prefix));
}

void weft_addr_from_sockaddr(struct weft_addr *addr, const union weft_sockaddr *sockaddr)
{
	uint16_t port = htons(weft_sockaddr_port(sockaddr));
	size_t size;
	const uint8_t *host = weft_sockaddr_host(sockaddr, &size);

	memcpy(addr->ip, weft_v4_prefix, sizeof(weft_v4_prefix));
	memcpy(addr->ip + sizeof(addr->ip) - size, host, size);
	memcpy(addr->port, &port, sizeof(addr->port));
}

bool weft_addr_read(struct weft_addr *addr, const void *bytes, size_t size)
{
	union weft_sockaddr sockaddr;

	if (!weft_sockaddr_read(&sockaddr, bytes, size))
		return false;
	weft_addr_from_sockaddr(addr, &sockaddr);
	return true;
}

size_t weft_addr_to_sockaddr(const struct weft_addr *addr, const union weft_sockaddr *own,
			     union weft_sockaddr *sockaddr)
{
	if (own->any.sa_family == AF_IB) {
		*sockaddr = weft_sockaddr_ib_make(addr->ip, own->ib.pkey, weft_addr_port(addr));
		return sizeof(sockaddr->ib);
	}
	memset(sockaddr, 0, sizeof(*sockaddr));
	if (weft_addr_is_v4(addr)) {
		sockaddr->v4.sin_family = AF_INET;
		memcpy(&sockaddr->v4.sin_addr, addr->ip + sizeof(weft_v4_prefix), 4);
		memcpy(&sockaddr->v4.sin_port, addr->port, sizeof(addr->port));
		return sizeof(sockaddr->v4);
	}
	sockaddr->v6.sin6_family = AF_INET6;
	memcpy(&sockaddr->v6.sin6_addr, addr->ip, sizeof(addr->ip));
	memcpy(&sockaddr->v6.sin6_port, addr->port, sizeof(addr->port));
	if (IN6_IS_ADDR_LINKLOCAL(&sockaddr->v6.sin6_addr) && own->any.sa_family == AF_INET6)
		sockaddr->v6.sin6_scope_id = own->v6.sin6_scope_id;
	return sizeof(sockaddr->v6);
}

bool weft_addr_same_host(const struct weft_addr *a, const struct weft_addr *b)
{
	return !memcmp(a->ip, b->ip, sizeof(a->ip));
}

uint64_t weft_addr_hash(const struct weft_addr *addr)
{
	uint64_t ip[2];
	uint16_t port;

	memcpy(ip, addr->ip, sizeof(ip));
	memcpy(&port, addr->port, sizeof(port));
	return weft_hash_mix(weft_hash_mix(ip[0], ip[1]), port);
}

bool weft_addr_is_wildcard(const struct weft_addr *addr)
{
	static const uint8_t zeros[sizeof(addr->ip)];
	size_t skip = weft_addr_is_v4(addr) ? sizeof(weft_v4_prefix) : 0;

	return !memcmp(addr->ip + skip, zeros, sizeof(addr->ip) - skip);
}

bool weft_addr_has_port(const struct weft_addr *addr)
{
	return addr->port[0] || addr->port[1];
}

uint16_t weft_addr_port(const struct weft_addr *addr)
{
	return (uint16_t)(addr->port[0] << 8 | addr->port[1]);
}

char *weft_addr_text(const struct weft_addr *addr, char text[WEFT_ADDR_TEXT])
{
	bool v4 = weft_addr_is_v4(addr);
	char host[INET6_ADDRSTRLEN];

	inet_ntop(v4 ? AF_INET : AF_INET6, addr->ip + (v4 ? sizeof(weft_v4_prefix) : 0), host,
		  sizeof(host));
	snprintf(text, WEFT_ADDR_TEXT, "%s%s%s:%u", v4 ? "" : "[", host, v4 ? "" : "]",
		 weft_addr_port(addr));
	return text;
}

bool weft_addr_split(const char *text, struct weft_addr_words *words)
{
	const char *rest = strstr(text, "://");
	int used = 0;

	if (!rest || strncmp(text, "fi_sockaddr", strlen("fi_sockaddr")) != 0 ||
	    !strncmp(text, WEFT_IB_SCHEME, strlen(WEFT_IB_SCHEME)))
		return false;
	rest += strlen("://");
	*words = (struct weft_addr_words){ .port = "0" };
	if (sscanf(rest, "[%255[^]]]%n", words->host, &used) != 1)
		(void)sscanf(rest, "%255[^:/?]%n", words->host, &used);
	(void)sscanf(rest + used, ":%31[^/?]", words->port);
	return true;
}
