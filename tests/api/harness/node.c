#include "node.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend.h"
#include "support/environment.h"

struct node *nodes[MAX_NODES];
size_t node_count;

static struct fid *kept[1024];
static size_t kept_count;
static int port_holder = -1;

void keep(struct fid *fid)
{
	check(kept_count < COUNT_OF(kept));
	kept[kept_count++] = fid;
}

void release(struct fid *fid)
{
	for (size_t i = 0; i < kept_count; i++) {
		if (kept[i] == fid)
			kept[i] = NULL;
	}
	must(fi_close(fid));
}

int node_discover(struct fixture *fixture, const struct options *options)
{
	const union address source =
		address_parse(options->host ?: backend_address(), options->port);
	struct fi_info *hints =
		fixture_hints(backend_has(BACKEND_SIMULATED) ? NULL : provider_name(), FI_EP_RDM,
			      USUAL_CAPS | options->caps);

	hints->caps &= ~options->without_caps;
	hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS | options->order;
	hints->tx_attr->size = hints->rx_attr->size = options->queue_size;
	hints->tx_attr->op_flags = options->tx_flags;
	hints->rx_attr->op_flags = options->rx_flags;
	hints->domain_attr->mr_mode = options->mr_mode;
	hints->domain_attr->threading = options->threading;
	hints->domain_attr->data_progress = options->progress;
	return fixture_discover(fixture, options->version ?: TEST_API, hints, &source);
}

static bool core_traffic_allowed;

void allow_core_traffic(void)
{
	core_traffic_allowed = true;
}

static void apply_settings(const char *settings, bool set)
{
	char name[64], value[64];
	int used;

	for (; sscanf(settings, " %63[^=]=%63s%n", name, value, &used) == 2; settings += used)
		set_parameter(name, set ? value : NULL);
}

static void open_domain(struct node *node)
{
	const struct options *options = &node->options;
	const struct node *owner = options->queues_of ? options->queues_of : options->domain_of;
	const char *settings = options->settings ? options->settings : "";
	const bool usually_shares = shared_memory_is_on();

	must(node_discover(&node->fixture, options));
	if (owner) {
		node->has_shared_memory = owner->has_shared_memory;
		node->fabric = owner->fabric;
		node->domain = owner->domain;
		return;
	}
	apply_settings(settings, true);
	must(fixture_open_domain(&node->fixture));
	node->has_shared_memory = shared_memory_is_on();
	if (node->has_shared_memory != usually_shares)
		allow_core_traffic();
	apply_settings(settings, false);
	if (!usually_shares)
		set_parameter("SHM", "0");
	keep(&node->fabric->fid);
	keep(&node->domain->fid);
}

struct fid_cq *cq_open(struct node *node, struct fi_cq_attr *attr)
{
	struct fid_cq *cq;

	must(fi_cq_open(node->domain, attr, &cq, node));
	keep(&cq->fid);
	return cq;
}

void node_open_queues(struct node *node)
{
	struct options *options = &node->options;

	if (options->queues_of) {
		node->av = options->queues_of->av;
		node->cq = options->queues_of->cq;
		options->unpolled = true;
		memcpy(node->addresses, options->queues_of->addresses, sizeof(node->addresses));
		return;
	}
	if (!options->cq.format)
		options->cq.format = FI_CQ_FORMAT_TAGGED;
	must(fixture_open_queues(&node->fixture, &options->av, &options->cq));
	keep(&node->av->fid);
	keep(&node->cq->fid);
}

void node_open_endpoint(struct node *node)
{
	must(fixture_open_endpoint(&node->fixture));
}

void node_bind(struct node *node)
{
	must(fixture_bind(&node->fixture, node->options.selective ? FI_SELECTIVE_COMPLETION : 0));
}

static void set_address(const struct node *node, const struct node *peer, fi_addr_t address)
{
	for (size_t i = 0; i < node_count; i++) {
		if (nodes[i]->av == node->av)
			nodes[i]->addresses[peer->index] = address;
	}
}

fi_addr_t node_insert(struct node *node, const struct node *peer)
{
	fi_addr_t address;

	check_equal(fi_av_insert(node->av, &peer->name, 1, &address, 0, NULL), 1);
	set_address(node, peer, address);
	return address;
}

void node_remove(struct node *node, const struct node *peer)
{
	must(fi_av_remove(node->av, &node->addresses[peer->index], 1, 0));
	set_address(node, peer, FI_ADDR_NOTAVAIL);
}

static void introduce(struct node *node, const struct node *peer)
{
	if (node->av && !node->options.empty_av && peer->name_size &&
	    address_of(node, peer) == FI_ADDR_NOTAVAIL)
		node_insert(node, peer);
}

void node_learn_name(struct node *node)
{
	node->name_size = sizeof(node->name);
	must(fi_getname(&node->ep->fid, &node->name, &node->name_size));
}

void node_enable(struct node *node)
{
	must(fi_enable(node->ep));
	node_learn_name(node);
	for (size_t i = 0; i < node_count; i++) {
		introduce(node, nodes[i]);
		introduce(nodes[i], node);
	}
}

struct node *node_open(const struct options *options)
{
	struct node *node = allocate(sizeof(*node));

	check(node_count < MAX_NODES);
	node->options = *options;
	node->index = node_count;
	for (size_t i = 0; i < MAX_NODES; i++)
		node->addresses[i] = FI_ADDR_NOTAVAIL;
	nodes[node_count++] = node;

	open_domain(node);
	if (options->stage == STAGE_DOMAIN)
		return node;
	node_open_queues(node);
	node_open_endpoint(node);
	if (options->stage != STAGE_UNBOUND)
		node_bind(node);
	if (options->stage == STAGE_ENABLED)
		node_enable(node);
	return node;
}

/* The simulator hinders local links on purpose, and has its own checks. */
static void check_transport(const struct node *node)
{
	struct fi_weft_counters counted = totals(node);

	if (!node->has_shared_memory)
		check_equal(counted.shm_sent_bytes + counted.shm_received_bytes, 0);
	else if (!core_traffic_allowed && !backend_has(BACKEND_SIMULATED))
		check_equal(counted.core_sent_bytes + counted.core_received_bytes, 0);
}

void node_close_endpoint(struct node *node)
{
	if (node->ep)
		check_transport(node);
	close_object(node->ep);
}

uint16_t reserve_port(void)
{
	union address address = address_parse(backend_address(), 0);

	check(port_holder < 0);
	if (!backend_has(BACKEND_SIMULATED))
		port_holder = address_reserve(&address);
	return address_port(&address);
}

void node_reopen_endpoint(struct node *node)
{
	check(node->options.port || backend_has(BACKEND_SIMULATED));
	/* A dial may find the core's listener open, and the local one not yet. */
	allow_core_traffic();
	node_open_endpoint(node);
	must(fi_setname(&node->ep->fid, &node->name, node->name_size));
	node_bind(node);
	node_enable(node);
}

bool names_node(const char *text, const struct node *node)
{
	char port[8];

	snprintf(port, sizeof(port), ":%u", address_port(&node->name));
	return strstr(text, port);
}

struct fid_cntr *counter_open(struct node *node, enum fi_wait_obj wait)
{
	struct fi_cntr_attr attr = { .events = FI_CNTR_EVENTS_COMP, .wait_obj = wait };
	struct fid_cntr *counter;

	must(fi_cntr_open(node->domain, &attr, &counter, &node->ep));
	keep(&counter->fid);
	return counter;
}

struct fid_cntr *counter_bind(struct node *node, uint64_t events, enum fi_wait_obj wait)
{
	struct fid_cntr *counter = counter_open(node, wait);

	must(fi_ep_bind(node->ep, &counter->fid, events));
	return counter;
}

struct fi_weft_counters totals(const struct node *node)
{
	return read_counters(node->ep, FI_ADDR_UNSPEC);
}

struct fi_weft_counters traffic(const struct node *node, const struct node *peer)
{
	check(address_of(node, peer) != FI_ADDR_NOTAVAIL);
	return read_counters(node->ep, address_of(node, peer));
}

void nodes_close(void)
{
	for (size_t i = 0; i < node_count; i++)
		node_close_endpoint(nodes[i]);
	while (kept_count) {
		struct fid *fid = kept[--kept_count];

		if (fid)
			must(fi_close(fid));
	}
	while (node_count) {
		fi_freeinfo(nodes[--node_count]->info);
		free(nodes[node_count]);
	}
	if (port_holder >= 0)
		close(port_holder);
	port_holder = -1;
	core_traffic_allowed = false;
}
