/* Address vectors: fi_av(3). The addresses that are made up here are never dialed. */
#include <arpa/inet.h>

#include "harness/test.h"

static struct sockaddr_in made_up(unsigned host, unsigned port)
{
	return (struct sockaddr_in){ .sin_family = AF_INET,
				     .sin_port = htons((uint16_t)port),
				     .sin_addr.s_addr = htonl(INADDR_LOOPBACK - 1 + host) };
}

static bool holds(struct fid_av *av, fi_addr_t address, struct sockaddr_in expected)
{
	union address found;
	size_t size = sizeof(found);

	return !fi_av_lookup(av, address, &found, &size) && size == sizeof(expected) &&
	       !memcmp(&found, &expected, size);
}

static fi_addr_t insert(struct fid_av *av, struct sockaddr_in name)
{
	fi_addr_t address;

	check_equal(fi_av_insert(av, &name, 1, &address, 0, NULL), 1);
	return address;
}

static struct fid_av *empty_vector(void)
{
	return NODE(.stage = STAGE_UNBOUND, .av = { .type = FI_AV_TABLE, .count = 2 })->av;
}

API_TEST(av, every_type_carries_traffic)
{
	struct node *a = NODE(.av.type = FI_AV_MAP), *b = NODE(.av.type = FI_AV_TABLE);
	struct node *c = NODE(.av = { .type = FI_AV_UNSPEC, .flags = FI_SYMMETRIC });

	check_equal(c->options.av.type, FI_AV_TABLE);
	all_pass(a, b);
	all_pass(b, c);
	all_pass(c, a);
}

API_TEST(av, bad_attributes)
{
	struct fid_domain *domain = NODE(.stage = STAGE_DOMAIN)->domain;
	struct fid_av *av;

	check_equal(fi_av_open(domain, NULL, &av, NULL), -FI_EINVAL);
	check_equal(fi_av_open(domain, &(struct fi_av_attr){ .type = 9 }, &av, NULL), -FI_EINVAL);
	check_equal(fi_av_open(domain, &(struct fi_av_attr){ .rx_ctx_bits = 2 }, &av, NULL),
		    -FI_EINVAL);
	check_equal(fi_av_open(domain, &(struct fi_av_attr){ .name = "shared" }, &av, NULL),
		    -FI_ENOSYS);
	check_equal(fi_av_open(domain, &(struct fi_av_attr){ .flags = FI_PEEK }, &av, NULL),
		    -FI_EBADFLAGS);
}

API_TEST(av, a_table_grows_and_takes_the_lowest_free_index)
{
	struct fid_av *av = empty_vector();
	struct sockaddr_in names[1000];
	fi_addr_t gone[] = { 700, 3, 41 };

	for (unsigned i = 0; i < COUNT_OF(names); i++)
		names[i] = made_up(1 + i % 7, 1 + i);
	check_equal(fi_av_insert(av, names, 400, NULL, FI_MORE, NULL), 400);
	check_equal(fi_av_insert(av, NULL, 0, NULL, FI_MORE, NULL), 0);
	check_equal(fi_av_insert(av, names + 400, 600, NULL, 0, NULL), 600);
	for (size_t i = 0; i < COUNT_OF(names); i++)
		check(holds(av, i, names[i]));

	must(fi_av_remove(av, gone, COUNT_OF(gone), 0));
	check(!holds(av, 3, names[3]));
	check_equal(insert(av, names[700]), 3);
	check_equal(insert(av, made_up(9, 1)), 41);
	check_equal(insert(av, names[3]), 700);
	check_equal(insert(av, names[41]), 1000);
}

API_TEST(av, a_duplicate_stays_until_its_last_removal)
{
	struct fid_av *av = empty_vector();
	fi_addr_t address = insert(av, made_up(1, 1));

	check_equal(insert(av, made_up(1, 1)), address);
	must(fi_av_remove(av, &address, 1, 0));
	check(holds(av, address, made_up(1, 1)));
	must(fi_av_remove(av, &address, 1, 0));
	check_equal(fi_av_remove(av, &address, 1, 0), -FI_EINVAL);
}

API_TEST(av, bad_addresses_fail_one_by_one)
{
	struct fid_av *av = empty_vector();
	struct sockaddr_in names[] = { made_up(1, 1), made_up(1, 2), made_up(1, 0), made_up(1, 4),
				       made_up(1, 5) };
	fi_addr_t addresses[COUNT_OF(names)];
	int errors[COUNT_OF(names)];

	names[1].sin_family = AF_UNIX;
	names[3].sin_addr.s_addr = htonl(INADDR_ANY);
	memset(errors, BLANK, sizeof(errors));
	check_equal(fi_av_insert(av, names, COUNT_OF(names), addresses, FI_SYNC_ERR, errors), 2);
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		check_equal(addresses[i], i % 4 ? FI_ADDR_NOTAVAIL : i / 4);
		check_equal(errors[i], i % 4 ? FI_EADDRNOTAVAIL : 0);
	}
}

API_TEST(av, bad_calls_change_nothing)
{
	struct fid_av *av = empty_vector();
	struct sockaddr_in name = made_up(1, 2);
	fi_addr_t addresses[] = { insert(av, made_up(1, 1)), 1 };
	size_t size = sizeof(name);

	check_equal(fi_av_insert(av, NULL, 1, NULL, 0, NULL), -FI_EINVAL);
	check_equal(fi_av_insert(av, &name, 1, NULL, FI_SYNC_ERR, NULL), -FI_EINVAL);
	check_equal(fi_av_insert(av, &name, 1, NULL, FI_AV_USER_ID, NULL), -FI_EINVAL);
	check_equal(fi_av_insert(av, &name, 1, NULL, FI_PEEK, NULL), -FI_EBADFLAGS);
	check_equal(fi_av_insertsvc(av, NULL, "1", NULL, 0, NULL), -FI_EINVAL);
	check_equal(fi_av_insertsym(av, "localhost", 2, "1", 1, NULL, 0, NULL), -FI_EINVAL);
	check_equal(fi_av_remove(av, addresses, 2, 0), -FI_EINVAL);
	check_equal(fi_av_remove(av, addresses, 1, FI_PEEK), -FI_EBADFLAGS);
	check_equal(fi_av_lookup(av, 1, &name, &size), -FI_EINVAL);
	check_equal(fi_av_lookup(av, FI_ADDR_NOTAVAIL, &name, &size), -FI_EINVAL);
	check(holds(av, 0, made_up(1, 1)));
}

API_TEST(av, short_buffers_get_a_prefix_and_the_size)
{
	static const char whole[] = "fi_sockaddr_in://127.0.0.5:4321";
	struct fid_av *av = empty_vector();
	struct sockaddr_in name = made_up(5, 4321);
	size_t size = 6;
	char text[64];

	memset(text, BLANK, sizeof(text));
	must(fi_av_lookup(av, insert(av, name), text, &size));
	check_equal(size, sizeof(name));
	check(!memcmp(text, &name, 6) && is_blank(text + 6, sizeof(text) - 6));

	size = 8;
	check(fi_av_straddr(av, &name, text, &size) == text);
	check_equal(size, sizeof(whole));
	check(!strcmp(text, "fi_sock") && is_blank(text + 8, sizeof(text) - 8));
	check(!strcmp(fi_av_straddr(av, &name, text, &size), whole));
}

API_TEST(av, insertion_by_name)
{
	struct fid_av *av = empty_vector();
	fi_addr_t addresses[6];

	check_equal(fi_av_insertsym(av, "127.0.0.255", 2, "5000", 3, addresses, 0, NULL), 6);
	for (unsigned i = 0; i < COUNT_OF(addresses); i++)
		check(addresses[i] == i && holds(av, i, made_up(255 + i / 3, 5000 + i % 3)));

	check_equal(fi_av_insertsvc(av, "localhost", "7", addresses, 0, NULL), 1);
	check(holds(av, addresses[0], made_up(1, 7)));
	check_equal(
		fi_av_insertsvc(av, "fi_sockaddr://127.0.0.9:8?qos=3", NULL, addresses, 0, NULL),
		1);
	check(holds(av, addresses[0], made_up(9, 8)));

	check_equal(fi_av_insertsvc(av, "127.0.0.1", "no such service", addresses, 0, NULL), 0);
	check_equal(addresses[0], FI_ADDR_NOTAVAIL);
	check_equal(fi_av_insertsvc(av, "fi_sockaddr_in://", NULL, addresses, 0, NULL), 0);
	check_equal(fi_av_insertsym(av, "127.0.0.1", 1, "65535", 2, addresses, 0, NULL), 1);
	check_equal(addresses[1], FI_ADDR_NOTAVAIL);
}

API_TEST(av, a_reused_index_leads_to_its_new_owner)
{
	struct node *a = NODE(.empty_av = true), *b = NODE(), *c = NODE();
	fi_addr_t index = node_insert(a, b);

	passes(a, b, SMALL);
	node_remove(a, b);
	check_equal(node_insert(a, c), index);
	all_pass(a, c);
	passes(c, a, SMALL);
	passes(b, a, SMALL);
	node_insert(a, b);
	all_pass(a, b);
	check_equal(traffic(a, b).dials, 1);
}
