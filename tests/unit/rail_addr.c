/* The second address in an IPv4 name. */
#include "wire/rail_addr.h"

#include <arpa/inet.h>

#include <criterion/criterion.h>

static union weft_sockaddr name_at(uint32_t host, uint16_t port)
{
	return (union weft_sockaddr){ .v4 = { AF_INET, htons(port), { htonl(host) }, { 0 } } };
}

static struct weft_rail_addr second_rail(void)
{
	const union weft_sockaddr second = name_at(0x0a010001, 40000);
	struct weft_rail_addr rail = { .flags = WEFT_RAIL_STANDBY };

	weft_addr_from_sockaddr(&rail.addr, &second);
	return rail;
}

Test(rail_addr, travels_with_its_own_name_only)
{
	const struct weft_rail_addr rail = second_rail();
	union weft_sockaddr name = name_at(0x0a000001, 7000);
	struct weft_rail_addr found;

	cr_expect_not(weft_rail_addr_extract(&name, &found));
	weft_rail_addr_embed(&name, &rail);
	cr_assert(weft_rail_addr_extract(&name, &found));
	cr_expect_arr_eq(&found, &rail, sizeof(rail));
	/* As when a program makes another endpoint's name from a copy of this one. */
	name.v4.sin_port = htons(7001);
	cr_expect_not(weft_rail_addr_extract(&name, &found));
}

Test(rail_addr, leftover_bytes_are_seldom_taken_for_one)
{
	union weft_sockaddr name = name_at(0x0a000001, 7000);
	struct weft_rail_addr found;
	unsigned taken = 0;

	for (uint64_t i = 1; i <= 100000; i++) {
		uint64_t bytes = i * 0x9e3779b97f4a7c15ULL;

		memcpy(name.v4.sin_zero, &bytes, sizeof(bytes));
		taken += weft_rail_addr_extract(&name, &found);
	}
	cr_expect_lt(taken, 20);
}

Test(rail_addr, an_ipv6_name_is_left_alone)
{
	const struct weft_rail_addr rail = second_rail();
	const union weft_sockaddr before = { .v6 = { AF_INET6, 7, 0, IN6ADDR_LOOPBACK_INIT, 0 } };
	union weft_sockaddr name = before;

	weft_rail_addr_embed(&name, &rail);
	cr_expect_arr_eq(&name, &before, sizeof(name));
}
