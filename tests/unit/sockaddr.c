/* InfiniBand socket addresses: their layout, their text, and the names that are made of them. */
#include <arpa/inet.h>

#include <criterion/criterion.h>

#include "peer/pairing.h"
#include "util/macros.h"

#define GID "fe80::2:c903:1:2"

static union weft_sockaddr parsed(const char *node, const char *service)
{
	union weft_sockaddr sockaddr;

	cr_assert(weft_sockaddr_ib_parse(&sockaddr, node, service), "%s", node);
	return sockaddr;
}

static struct weft_addr name_of(const char *node, const char *service)
{
	const union weft_sockaddr sockaddr = parsed(node, service);
	struct weft_addr addr;

	weft_addr_from_sockaddr(&addr, &sockaddr);
	return addr;
}

/* After the family: partition key, flow, GID, service id and mask, as in <infiniband/ib.h>. */
Test(sockaddr, the_layout_is_the_kernels)
{
	static const uint8_t expected[46] = "\x80\x05"
					    "\0\0\0\0"
					    "\xfe\x80\0\0\0\0\0\0\0\x02\xc9\x03\0\x01\0\x02"
					    "\0\0\0\0\x01\x3f\x1d\x2f"
					    "\xff\xff\xff\xff\xff\xff\xff\xff";
	const union weft_sockaddr sockaddr = parsed("[" GID "]:0x8005:0x13f:1:7471", NULL);

	cr_expect_eq(sockaddr.any.sa_family, 27);
	cr_expect_arr_eq((const char *)&sockaddr + 2, expected, sizeof(expected));
}

Test(sockaddr, each_spelling_is_read_and_one_is_printed)
{
	static const char *const spellings[][3] = {
		{ "fi_sockaddr_ib://[" GID "]:0x8005:0x13f:0x0:7471", NULL,
		  "0x8005:0x13f:0x0:7471" },
		{ "fi_sockaddr_ib://[" GID "]:0xffff:0x13f:0x0", NULL, "0xffff:0x13f:0x0:0" },
		{ "FI_SOCKADDR_IB://[" GID "]:65535:319:2", "0x50", "0xffff:0x13f:0x0:80" },
		{ "[" GID "]:0x7fff:0:1", "65535", "0x7fff:0x13f:0x0:65535" },
		{ GID, "1", "0x0:0x13f:0x0:1" },
	};

	for (size_t i = 0; i < weft_count(spellings); i++) {
		const union weft_sockaddr sockaddr = parsed(spellings[i][0], spellings[i][1]);
		const char *head = "fi_sockaddr_ib://[" GID "]:";
		union weft_sockaddr again;
		char text[100];

		cr_expect_eq(weft_sockaddr_print(&sockaddr, text, sizeof(text)),
			     (int)(strlen(head) + strlen(spellings[i][2])));
		cr_expect_arr_eq(text, head, strlen(head));
		cr_expect_str_eq(text + strlen(head), spellings[i][2]);
		again = parsed(text, NULL);
		cr_expect_arr_eq(&again, &sockaddr, sizeof(again));
	}
}

Test(sockaddr, bad_text_is_refused)
{
	static const char *const bad[][2] = {
		{ "" },
		{ "fi_sockaddr_ib://" },
		{ "node1", "1" },
		{ "192.0.2.1", "1" },
		{ "fi_sockaddr_in6://[" GID "]:1" },
		{ "[" GID },
		{ "[" GID "]:7471" },
		{ "[" GID "]:0xffff:0x13f" },
		{ "[" GID "]:0xffff:0x106:0:1" },
		{ "[" GID "]:0x10000:0x13f:0:1" },
		{ "[" GID "]:0xffff:0x13f:0:65536" },
		{ "[" GID "]:0xffff:0x13f:0:-1" },
		{ "[" GID "]:0xffff:0x13f:0:" },
		{ "[" GID "]:0xffff:0x13f:0:1:2" },
		{ "[" GID "]:0xffff:0x13f:0:1", "2" },
		{ "[" GID GID GID GID "]:0xffff:0x13f:0:1" },
		{ GID, "http" },
		{ GID, "1x" },
		{ GID, "" },
	};

	for (size_t i = 0; i < weft_count(bad); i++) {
		union weft_sockaddr sockaddr;

		cr_expect_not(weft_sockaddr_ib_parse(&sockaddr, bad[i][0], bad[i][1]), "%zu", i);
		cr_expect_eq(sockaddr.any.sa_family, AF_UNSPEC);
	}
}

Test(sockaddr, only_whole_addresses_in_our_port_space_are_read)
{
	union weft_sockaddr given = parsed(GID, "1"), read;

	cr_expect(weft_sockaddr_read(&read, &given, sizeof(given.ib)));
	cr_expect_not(weft_sockaddr_read(&read, &given, sizeof(given.ib) - 1));
	given.ib.service = 0;
	cr_expect(weft_sockaddr_read(&read, &given, sizeof(given.ib)));
	given.ib.service = htobe64(0x1060001);
	cr_expect_not(weft_sockaddr_read(&read, &given, sizeof(given.ib)));
	cr_expect_eq(read.any.sa_family, AF_UNSPEC);
}

/* Crossed dials are settled by this order, on which members of either kind must agree. */
Test(sockaddr, names_are_ordered_by_gid_and_port_alone)
{
	const struct weft_addr full = name_of("[" GID "]:0xffff:0x13f:1", "256");
	const struct weft_addr limited = name_of("[" GID "]:0x7fff:0x13f:2", "256");
	const struct weft_addr lower = name_of(GID, "255"), higher = name_of("fe80::3:0:0:0", "1");
	char text[WEFT_ADDR_TEXT];

	cr_expect_eq(weft_addr_compare(&full, &limited), 0);
	cr_expect(weft_addr_compare(&lower, &full) < 0 && weft_addr_compare(&higher, &full) > 0);
	cr_expect_str_eq(weft_addr_text(&full, text), "[" GID "]:256");
}

/* A peer may declare any name, but an InfiniBand endpoint dials nothing except a GID. */
Test(sockaddr, a_name_is_dialed_in_our_own_family_and_partition)
{
	const union weft_sockaddr own = parsed("[" GID "]:0x8005:0x13f:0", "1");
	const union weft_sockaddr expected = parsed("[::ffff:192.0.2.1]:0x8005:0x13f:0", "80");
	const struct weft_addr name = name_of("::ffff:192.0.2.1", "80");
	union weft_sockaddr dialed;

	cr_expect_eq(weft_addr_to_sockaddr(&name, &own, &dialed), sizeof(dialed.ib));
	cr_expect_arr_eq(&dialed, &expected, sizeof(dialed));
}

Test(sockaddr, a_rail_with_a_gid_is_not_paired_with_ipv6)
{
	const struct weft_rail_addr ipv6 = { name_of(GID, "1"), WEFT_RAIL_DEVICE };
	const struct weft_rail_addr gid = { ipv6.addr, WEFT_RAIL_DEVICE | WEFT_RAIL_GID };

	cr_expect(weft_pairing_fits(&gid, &gid));
	cr_expect_not(weft_pairing_fits(&gid, &ipv6));
}
