/* node, service, FI_SOURCE and the addresses in hints. Nothing is dialed. */
#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "query.h"
#include "util/list.h"

TestSuite(addresses, .init = query_init, .fini = query_fini);

static const char *address_text(const void *address, size_t size)
{
	static char text[INET6_ADDRSTRLEN + 8];
	const struct sockaddr_in6 *v6 = address;
	const struct sockaddr_in *v4 = address;
	char host[INET6_ADDRSTRLEN];

	if (!address)
		return "none";
	cr_assert_eq(size, v4->sin_family == AF_INET ? sizeof(*v4) : sizeof(*v6));
	if (v4->sin_family == AF_INET)
		inet_ntop(AF_INET, &v4->sin_addr, host, sizeof(host));
	else
		inet_ntop(AF_INET6, &v6->sin6_addr, host, sizeof(host));
	snprintf(text, sizeof(text), "%s %u", host, ntohs(v4->sin_port));
	return text;
}

/* Every offer of a query has these, each given as "host port" or "none". */
static void expect_ends(int ret, const char *source, const char *destination)
{
	cr_assert_eq(ret, 0, "nothing is offered from %s to %s", source, destination);
	for (const struct fi_info *offer = offers; offer; offer = offer->next) {
		const char *own = address_text(offer->src_addr, offer->src_addrlen), *other;

		cr_expect_str_eq(own, source, "from %s, not %s", own, source);
		other = address_text(offer->dest_addr, offer->dest_addrlen);
		cr_expect_str_eq(other, destination, "to %s, not %s", other, destination);
		cr_expect_eq(offer->addr_format,
			     strchr(source, ':') ? FI_SOCKADDR_IN6 : FI_SOCKADDR_IN);
	}
}

static void set_loopback(void **address, size_t *size, uint16_t port)
{
	struct sockaddr_in *loopback = malloc(sizeof(*loopback));

	cr_assert_not_null(loopback);
	*loopback = (struct sockaddr_in){ .sin_family = AF_INET,
					  .sin_port = htons(port),
					  .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	*address = loopback;
	*size = sizeof(*loopback);
}

Test(addresses, ipv4)
{
	expect_ends(query_at(TEST_API, "127.0.0.1", "7471", FI_SOURCE), "127.0.0.1 7471", "none");
	expect_ends(query_at(TEST_API, "127.0.0.1", NULL, FI_SOURCE), "127.0.0.1 0", "none");
	expect_ends(query_at(TEST_API, "127.0.0.1", "7471", 0), "127.0.0.1 0", "127.0.0.1 7471");
	expect_ends(query_at(TEST_API, "fi_sockaddr_in://127.0.0.1:7471", NULL, FI_SOURCE),
		    "127.0.0.1 7471", "none");

	hints->addr_format = FI_SOCKADDR_IN;
	expect_ends(query(), "127.0.0.1 0", "none");
	hints->addr_format = FI_SOCKADDR_IN;
	expect_ends(query_at(TEST_API, NULL, "7471", FI_SOURCE), "0.0.0.0 7471", "none");
	hints->addr_format = FI_SOCKADDR_IN;
	expect_ends(query_at(TEST_API, "localhost", "7471", 0), "127.0.0.1 0", "127.0.0.1 7471");
	hints->addr_format = FI_SOCKADDR;
	expect_ends(query_at(TEST_API, "127.0.0.1", "1", FI_SOURCE), "127.0.0.1 1", "none");
}

Test(addresses, ipv6)
{
	if (!has_ipv6_loopback())
		cr_skip_test("this host has no IPv6 on loopback");
	expect_ends(query_at(TEST_API, "::1", "7471", FI_SOURCE), "::1 7471", "none");
	expect_ends(query_at(TEST_API, "::1", "7471", 0), "::1 0", "::1 7471");
	expect_ends(query_at(TEST_API, "fi_sockaddr_in6://[::1]:7471?x=y", NULL, 0), "::1 0",
		    "::1 7471");

	hints->addr_format = FI_SOCKADDR_IN6;
	expect_ends(query(), "::1 0", "none");
	hints->addr_format = FI_SOCKADDR_IN6;
	expect_ends(query_at(TEST_API, NULL, "7471", FI_SOURCE), ":: 7471", "none");
}

Test(addresses, node_and_service_replace_one_end_of_the_hints)
{
	static const struct {
		const char *service;
		uint64_t flags;
		const char *source, *destination;
	} cases[] = {
		{ NULL, 0, "127.0.0.1 1000", "127.0.0.1 2000" },
		{ "3000", 0, "127.0.0.1 1000", "127.0.0.1 3000" },
		{ "3000", FI_SOURCE, "127.0.0.1 3000", "127.0.0.1 2000" },
	};

	for (size_t i = 0; i < weft_count(cases); i++) {
		hints->addr_format = FI_SOCKADDR_IN;
		set_loopback(&hints->src_addr, &hints->src_addrlen, 1000);
		set_loopback(&hints->dest_addr, &hints->dest_addrlen, 2000);
		expect_ends(query_at(TEST_API, cases[i].service ? "127.0.0.1" : NULL,
				     cases[i].service, cases[i].flags),
			    cases[i].source, cases[i].destination);
	}
}

Test(addresses, contradictions_are_refused)
{
	cr_expect_eq(query_at(TEST_API, "localhost", NULL, FI_NUMERICHOST), -FI_ENODATA);
	cr_expect_eq(query_at(TEST_API, "127.0.0.1", "no-such-service", 0), -FI_ENODATA);
	cr_expect_eq(query_at(TEST_API, "fi_sockaddr_in://127.0.0.1:1", "2", 0), -FI_ENODATA);
	cr_expect_eq(query_at(TEST_API, "fi_addr_psmx://1", NULL, 0), -FI_ENODATA);

	hints->addr_format = FI_SOCKADDR_IN;
	cr_expect_eq(query_at(TEST_API, "::1", NULL, FI_NUMERICHOST), -FI_ENODATA);
	set_loopback(&hints->src_addr, &hints->src_addrlen, 0);
	cr_expect_eq(query_at(TEST_API, "::1", NULL, FI_NUMERICHOST), -FI_ENODATA);
	set_loopback(&hints->src_addr, &hints->src_addrlen, 0);
	hints->src_addrlen--;
	cr_expect_eq(query(), -FI_ENODATA);
}
