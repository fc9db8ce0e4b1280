/* Endpoint names: conversion, order and text. */
#include "wire/addr.h"

#include <netdb.h>
#include <string.h>

#include <criterion/criterion.h>

#include "util/macros.h"

/* Checks on the way that the name turns back into the same socket address. */
static struct weft_addr name_of(const char *host, const char *port)
{
	struct addrinfo *found, numeric = { .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV };
	const union weft_sockaddr own = { .v6 = { .sin6_family = AF_INET6, .sin6_scope_id = 7 } };
	union weft_sockaddr given = { 0 }, back;
	struct weft_addr addr;

	cr_assert_eq(getaddrinfo(host, port, &numeric, &found), 0);
	memcpy(&given, found->ai_addr, found->ai_addrlen);
	weft_addr_from_sockaddr(&addr, &given);
	cr_assert_eq(weft_sockaddr_size(&given), found->ai_addrlen);
	cr_assert_eq(weft_addr_to_sockaddr(&addr, &own, &back), found->ai_addrlen);
	cr_assert_arr_eq(&back, &given, found->ai_addrlen);
	freeaddrinfo(found);
	return addr;
}

Test(addr, text)
{
	struct weft_addr v4 = name_of("192.0.2.1", "65535"), v6 = name_of("fe80::1%7", "80");
	char text[WEFT_ADDR_TEXT];

	cr_expect_str_eq(weft_addr_text(&v4, text), "192.0.2.1:65535");
	cr_expect_str_eq(weft_addr_text(&v6, text), "[fe80::1]:80");
	cr_expect_eq(weft_sockaddr_size(&(struct sockaddr){ .sa_family = AF_UNIX }), 0);
}

Test(addr, wildcards_and_missing_ports_are_recognised)
{
	struct weft_addr any4 = name_of("0.0.0.0", "1"), any6 = name_of("::", "256");
	struct weft_addr portless = name_of("::1", "0");

	cr_expect(weft_addr_is_wildcard(&any4) && weft_addr_is_wildcard(&any6));
	cr_expect(weft_addr_has_port(&any4) && weft_addr_has_port(&any6));
	cr_expect_not(weft_addr_is_wildcard(&portless) || weft_addr_has_port(&portless));
}

/* Crossed dials are settled by it, so hosts of either byte order must agree. */
Test(addr, the_order_is_numeric_by_host_and_then_port)
{
	const struct weft_addr rising[] = {
		name_of("10.0.0.2", "255"), name_of("10.0.0.2", "256"),  name_of("10.0.1.1", "1"),
		name_of("192.0.2.1", "1"),  name_of("2001:db8::1", "1"),
	};
	const size_t count = weft_count(rising);

	for (size_t i = 0; i < count; i++) {
		for (size_t k = 0; k < count; k++) {
			int order = weft_addr_compare(&rising[i], &rising[k]);

			cr_expect((order < 0) == (i < k) && (order > 0) == (i > k));
			cr_expect_eq(weft_addr_hash(&rising[i]) == weft_addr_hash(&rising[k]),
				     i == k);
		}
	}
}
