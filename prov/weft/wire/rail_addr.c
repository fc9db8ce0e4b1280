#include "wire/rail_addr.h"

#include "wire/bytes.h"
#include "wire/hello.h"

/*
 * sin_zero holds the rail's IPv4 address and port, and then a 16-bit word: a check and the flags.
 */
#define WEFT_EMBEDDED_SIZE 6

static unsigned weft_rail_addr_check(const union weft_sockaddr *name, const struct weft_addr *rail)
{
	struct weft_addr own;

	weft_addr_from_sockaddr(&own, name);
	return (weft_hello_digest(&own) ^ weft_hello_digest(rail)) & ~(unsigned)WEFT_RAIL_FLAGS;
}

/* The last bytes of an address: an IPv4 host, and the port. */
static size_t weft_rail_addr_tail(void)
{
	return sizeof(struct weft_addr) - WEFT_EMBEDDED_SIZE;
}

void weft_rail_addr_embed(union weft_sockaddr *name, const struct weft_rail_addr *rail)
{
	uint8_t *cursor = name->v4.sin_zero + WEFT_EMBEDDED_SIZE;

	if (name->any.sa_family != AF_INET || !weft_addr_is_v4(&rail->addr))
		return;
	memcpy(name->v4.sin_zero, (const uint8_t *)&rail->addr + weft_rail_addr_tail(),
	       WEFT_EMBEDDED_SIZE);
	weft_put(&cursor, weft_rail_addr_check(name, &rail->addr) | rail->flags, 2);
}

bool weft_rail_addr_extract(const union weft_sockaddr *name, struct weft_rail_addr *rail)
{
	const uint8_t *cursor = name->v4.sin_zero + WEFT_EMBEDDED_SIZE;
	unsigned word = (unsigned)weft_take(&cursor, 2);

	if (name->any.sa_family != AF_INET)
		return false;
	weft_addr_from_sockaddr(&rail->addr, name);
	memcpy((uint8_t *)&rail->addr + weft_rail_addr_tail(), name->v4.sin_zero,
	       WEFT_EMBEDDED_SIZE);
	rail->flags = word & WEFT_RAIL_FLAGS;
	return weft_rail_addr_is_sound(rail) &&
	       word - rail->flags == weft_rail_addr_check(name, &rail->addr);
}
