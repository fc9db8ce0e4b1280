/* InfiniBand addresses in the public interface: offers, names, address vectors and sources. */
#include <stdio.h>
#include <string.h>

#include <rdma/fi_cm.h>

#include "cases/cases.h"
#include "util/fi_compat.h"

/* The GIDs of the first two sites, and of the first further rail in the subnet numbered 1. */
#define OWN "fe80:0:a:0:2:c903:a00:1"
#define OTHER "fe80:0:a:0:2:c903:a00:2"
#define FURTHER "fe80:0:a:1:2:c903:a00:1fe"
#define URI(gid, pkey, port) ADDRESS_IB_SCHEME "[" gid "]:" #pkey ":0x13f:0x0:" #port

/* What a program passes to fi_getinfo. */
struct question {
	uint32_t format;
	const char *node, *service, *domain;
	uint64_t flags;
};

static struct sim_rail *enter_host(size_t site)
{
	sim_core.is_infiniband = true;
	sim_current = site_process(&oracle.sites[site]);
	return sim_current->host->rails;
}

static int ask(struct question question, struct fi_info **offers)
{
	struct fi_info *hints = fixture_hints(NULL, FI_EP_RDM, FI_MSG | FI_SOURCE | FI_SOURCE_ERR);
	int ret;

	hints->addr_format = question.format;
	hints->domain_attr->name = question.domain ? strdup(question.domain) : NULL;
	ret = fixture_entry_points.getinfo(TEST_API, question.node, question.service,
					   question.flags, hints, offers);
	fi_freeinfo(hints);
	return ret;
}

/* expected lists each offer's domain, source and partition key, if it has one. */
static void expect_offers_at(const char *place, struct question question, const char *expected)
{
	struct fi_info *offers = NULL;
	char list[512] = "";
	int ret = ask(question, &offers), used = 0;

	check(!ret || ret == -FI_ENODATA);
	for (const struct fi_info *offer = offers; offer; offer = offer->next) {
		const union address source = address_copy(offer->src_addr);

		check_equal(offer->src_addrlen, address_size(&source));
		check_equal(offer->addr_format == FI_SOCKADDR_IB, source.any.sa_family == AF_IB);
		used += sprintf(list + used, "%s%s %s", used ? ", " : "", offer->domain_attr->name,
				address_text(&source));
		if (source.any.sa_family == AF_IB)
			used += sprintf(list + used, " %x", ntohs(source.ib.pkey));
	}
	fi_freeinfo(offers);
	if (strcmp(list, expected) != 0)
		fail_at(place, "offers \"%s\", not \"%s\"", list, expected);
}

#define expect_offers(expected, ...) \
	expect_offers_at(HERE, (struct question){ __VA_ARGS__ }, expected)

static bool host_without_ipoib_gets_offers(unsigned round)
{
	const char *plain = "sim0 [" OWN "]:0 ffff", *bound = "sim0 [" OWN "]:7471 ffff";

	enter_host(0);
	expect_offers(plain, .format = FI_FORMAT_UNSPEC);
	expect_offers(plain, .format = FI_SOCKADDR);
	expect_offers(plain, .format = FI_SOCKADDR_IB);
	expect_offers("", .format = FI_SOCKADDR_IN);
	expect_offers("", .format = WEFT_SOCKADDR_IP);
	expect_offers(bound, .service = "7471", .flags = FI_SOURCE);
	expect_offers(bound, .format = FI_SOCKADDR_IB, .service = "7471", .flags = FI_SOURCE);
	expect_offers(bound, .format = FI_SOCKADDR_IB, OWN, "7471", .flags = FI_SOURCE);
	expect_offers(bound, .format = FI_SOCKADDR_IB, "[" OWN "]:0xffff:0x13f:1", "7471",
		      .flags = FI_SOURCE);
	expect_offers(bound, .node = URI(OWN, 0xffff, 7471), .flags = FI_SOURCE);
	expect_offers("", .format = FI_SOCKADDR_IN6, URI(OWN, 0xffff, 7471), .flags = FI_SOURCE);
	expect_offers("", .format = WEFT_SOCKADDR_IP, URI(OWN, 0xffff, 7471), .flags = FI_SOURCE);
	expect_offers("", .node = URI(OTHER, 0xffff, 7471), .flags = FI_SOURCE);
	expect_offers("", .format = FI_SOCKADDR_IB, "localhost", "7471");
	/* Without the format, a GID alone is an IPv6 address. */
	expect_offers("", .node = OWN, .flags = FI_SOURCE);
	return false;
}

static bool ip_offers_come_before_gids(unsigned round)
{
	struct sim_rail *first = enter_host(0), *second = site_add_rail(oracle.sites, 1, SIM_VERBS);

	site_add_rail(oracle.sites, 2, SIM_TCP);
	expect_offers("sim2 10.0.2.254:0, sim0 [" OWN "]:0 ffff, sim1 [" FURTHER "]:0 ffff", 0);
	second->has_ipoib = true;
	expect_offers("sim1 10.0.1.254:0, sim2 10.0.2.254:0", 0);
	expect_offers("sim0 [" OWN "]:0 ffff", .domain = "sim0");
	expect_offers("sim0 [" OWN "]:0 ffff, sim1 [" FURTHER "]:0 ffff", .format = FI_SOCKADDR_IB);
	/* The core lists the GIDs of these ports too. */
	second->is_roce = true;
	sim_rail_fail(first, SIM_RAIL_DOWN, WEFT_SECOND);
	expect_offers("", .format = FI_SOCKADDR_IB);
	return false;
}

static bool offers_choose_port_and_partition(unsigned round)
{
	struct sim_rail *first = enter_host(0);
	union address destination;
	struct fi_info *offers;

	site_add_rail(oracle.sites, 1, SIM_VERBS);
	memcpy(first->pkeys, (uint16_t[]){ 0x8000, 0x7fff, 0x8005 }, sizeof(first->pkeys));
	expect_offers("sim0 [" OWN "]:0 8005, sim1 [" FURTHER "]:0 ffff", 0);
	expect_offers("sim0 [" OWN "]:1 7fff", .node = URI(OWN, 0xffff, 1), .flags = FI_SOURCE);
	expect_offers("", .node = URI(OWN, 0x8006, 1), .flags = FI_SOURCE);
	expect_offers("sim0 [" OWN "]:0 7fff", .node = URI(OTHER, 0xffff, 1));
	expect_offers("sim1 [" FURTHER "]:0 ffff", .format = FI_SOCKADDR_IB, "fe80:0:a:1::9", "1");
	expect_offers("", .format = FI_SOCKADDR_IB, "fec0::9", "1");
	must(ask((struct question){ .format = FI_SOCKADDR_IB, OTHER, .service = "7471" }, &offers));
	destination = address_copy(offers->dest_addr);
	check(!strcmp(address_text(&destination), "[" OTHER "]:7471"));
	check_equal(ntohs(destination.ib.pkey), 0x8005);
	fi_freeinfo(offers);
	return false;
}

/* Opens an endpoint at the first offer, in the current process, and does not enable it. */
static struct fixture open_node(void)
{
	struct fixture node = { 0 };

	must(ask((struct question){ 0 }, &node.info));
	must(fixture_open_domain(&node));
	must(sim_node_open_queues(&node, FI_WAIT_NONE));
	must(sim_node_endpoint(&node, &node.ep));
	return node;
}

static union address name_of(const struct fixture *node)
{
	union address name;
	size_t size = sizeof(name);

	must(fi_getname(&node->ep->fid, &name, &size));
	check_equal(size, 48);
	return name;
}

static void expect_uri(const struct fixture *node, const void *address, const char *expected)
{
	char text[128];
	size_t size = sizeof(text);

	check(fi_av_straddr(node->av, address, text, &size) == text);
	require(!strcmp(text, expected), "%s is not %s", text, expected);
	check_equal(size, strlen(text) + 1);
}

static void expect_entry(const struct fixture *node, fi_addr_t entry, const char *expected)
{
	union address address;
	size_t size = sizeof(address);

	must(fi_av_lookup(node->av, entry, &address, &size));
	check_equal(size, sizeof(address.ib));
	expect_uri(node, &address, expected);
}

static int set_name(const struct fixture *node, union address name)
{
	return fi_setname(&node->ep->fid, &name, address_size(&name));
}

static bool gid_names_are_given_and_set(unsigned round)
{
	struct fixture node, rival;
	union address name, wrong;
	size_t size = sizeof(struct sockaddr_in6);

	enter_host(0);
	node = open_node();
	rival = open_node();
	check_equal(fi_getname(&node.ep->fid, &name, &size), -FI_ETOOSMALL);
	check_equal(size, sizeof(name.ib));
	name = name_of(&node);
	check(address_port(&name));
	/* The domain's GID and partition key stand in for those that are left open. */
	must(set_name(&node, address_make_ib(&in6addr_any, 0, 7471)));
	name = name_of(&node);
	expect_uri(&node, &name, URI(OWN, 0xffff, 7471));
	check_equal(set_name(&rival, name), -FI_EADDRINUSE);
	check_equal(fi_setname(&node.ep->fid, &name, sizeof(name.ib) - 1), -FI_EINVAL);
	check_equal(set_name(&node, address_make(INADDR_LOOPBACK, 7471)), -FI_EINVAL);
	check_equal(set_name(&node, address_parse(URI(OTHER, 0xffff, 0), 1)), -FI_ENODEV);
	wrong = name;
	wrong.ib.service = htobe64(0x1060001);
	check_equal(set_name(&node, wrong), -FI_EINVAL);
	name = name_of(&node);
	expect_uri(&node, &name, URI(OWN, 0xffff, 7471));
	fixture_close(&rival);
	fixture_close(&node);
	return false;
}

static bool gids_are_inserted(unsigned round)
{
	union address names[5] = { address_parse(URI(OTHER, 0xffff, 0), 7471) };
	fi_addr_t entries[5], entry;
	struct fixture node;
	int errors[5];

	enter_host(0)->pkeys[0] = 0x8005;
	node = open_node();
	names[1] = names[2] = names[3] = names[0];
	/* One endpoint, whatever the partition key, the mask and the scope. */
	names[1].ib.pkey = htons(0x7fff);
	names[1].ib.service_mask = names[1].ib.scope = 1;
	address_set_port(&names[2], 0);
	names[3].ib.service = htobe64(0x1060001);
	names[4] = address_parse(OTHER, 7471);
	check_equal(fi_av_insert(node.av, names, 5, entries, FI_SYNC_ERR, errors), 2);
	check(entries[0] == 0 && entries[1] == 0);
	for (size_t i = 2; i < COUNT_OF(names); i++)
		check(entries[i] == FI_ADDR_NOTAVAIL && errors[i] == FI_EADDRNOTAVAIL);
	expect_entry(&node, 0, URI(OTHER, 0xffff, 7471));

	check_equal(fi_av_insertsvc(node.av, URI(OTHER, 0xffff, 7471), NULL, &entry, 0, NULL), 1);
	check_equal(entry, 0);
	check_equal(fi_av_insertsvc(node.av, OTHER, "80", &entry, 0, NULL), 1);
	expect_entry(&node, entry, URI(OTHER, 0x8005, 80));
	check_equal(fi_av_insertsvc(node.av, "localhost", "80", &entry, 0, NULL), 0);
	check_equal(fi_av_insertsvc(node.av, "fi_sockaddr_in6://[::1]:80", NULL, &entry, 0, NULL),
		    0);
	check_equal(fi_av_insertsym(node.av, "fe80::1:ffff", 2, "80", 2, entries, 0, NULL), 4);
	expect_entry(&node, entries[1], URI("fe80::1:ffff", 0x8005, 81));
	expect_entry(&node, entries[2], URI("fe80::2:0", 0x8005, 80));
	fixture_close(&node);
	return false;
}

/* Sends a byte, and runs until the receiver's queue has something. Returns what the read does. */
static ssize_t pass_byte(const struct fixture *from, struct sim_process *sender,
			 const struct fixture *to, struct sim_process *receiver, fi_addr_t *source)
{
	struct fi_cq_tagged_entry entry;
	ssize_t ret = -FI_EAGAIN;
	static char byte;

	sim_current = receiver;
	must(fi_recv(to->ep, &byte, 1, NULL, FI_ADDR_UNSPEC, NULL));
	sim_current = sender;
	must(fi_inject(from->ep, &byte, 1, 0));
	for (int i = 0; i < 100 && ret == -FI_EAGAIN; i++) {
		sim_run(MOMENT);
		sim_current = receiver;
		ret = fi_cq_readfrom(to->cq, &entry, 1, source);
	}
	return ret;
}

/* A server learns its client's name from the error, inserts it, and answers. */
static bool unknown_gid_is_reported(unsigned round)
{
	struct sim_process *processes[2];
	struct fi_cq_err_entry error = { 0 };
	struct fixture nodes[2];
	union address name;
	fi_addr_t source;

	for (size_t i = 0; i < COUNT_OF(nodes); i++) {
		enter_host(i);
		processes[i] = sim_current;
		nodes[i] = open_node();
		must(fi_enable(nodes[i].ep));
	}
	sim_current = processes[0];
	name = name_of(&nodes[0]);
	sim_current = processes[1];
	check_equal(fi_av_insert(nodes[1].av, &name, 1, NULL, 0, NULL), 1);
	name = name_of(&nodes[1]);

	check_equal(pass_byte(&nodes[1], processes[1], nodes, processes[0], &source), -FI_EAVAIL);
	check_equal(fi_cq_readerr(nodes->cq, &error, 0), 1);
	check_equal(error.err, FI_EADDRNOTAVAIL);
	check_equal(error.err_data_size, sizeof(name.ib));
	check(!memcmp(error.err_data, &name.ib, sizeof(name.ib)));
	check_equal(fi_av_insert(nodes->av, error.err_data, 1, NULL, 0, NULL), 1);
	check_equal(pass_byte(nodes, processes[0], &nodes[1], processes[1], &source), 1);
	check_equal(source, 0);
	check_equal(pass_byte(&nodes[1], processes[1], nodes, processes[0], &source), 1);
	check_equal(source, 0);
	check_equal(sim_core.newest->number, 1);
	for (size_t i = 0; i < COUNT_OF(nodes); i++) {
		sim_current = processes[i];
		fixture_close(&nodes[i]);
	}
	return false;
}

const struct sim_case infiniband_name_cases[] = {
	{ CASE(host_without_ipoib_gets_offers), .sites = 1, .only = "verbs" },
	{ CASE(ip_offers_come_before_gids), .sites = 1, .only = "verbs" },
	{ CASE(offers_choose_port_and_partition), .sites = 1, .only = "verbs" },
	{ CASE(gid_names_are_given_and_set), .sites = 1, .only = "verbs" },
	{ CASE(gids_are_inserted), .sites = 1, .only = "verbs" },
	{ CASE(unknown_gid_is_reported), .sites = 2, .only = "verbs" },
	{ 0 },
};
