#include "node.h"

#include <stdlib.h>
#include <string.h>

#include "consumer.h"
#include "traffic.h"

static bool core_traffic_allowed;

void allow_core_traffic(void)
{
	core_traffic_allowed = true;
}

static struct fi_info *make_hints(const struct node_options *options)
{
	const uint64_t caps = FI_TAGGED | FI_DIRECTED_RECV | FI_SOURCE | FI_RMA | FI_ATOMIC;
	struct fi_info *hints =
		fixture_hints(options->as_rxm ? rxm_name() : provider_name(), FI_EP_RDM, caps);

	if (options->source_errors)
		hints->caps |= FI_SOURCE_ERR;
	hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS;
	hints->tx_attr->size = hints->rx_attr->size = options->queue_size;
	hints->tx_attr->op_flags = options->default_flags;
	hints->domain_attr->cq_data_size = sizeof(uint32_t);
	if (options->automatic_progress) {
		hints->domain_attr->control_progress = FI_PROGRESS_AUTO;
		hints->domain_attr->data_progress = FI_PROGRESS_AUTO;
	}
	return hints;
}

static void open_window(struct node *node)
{
	const uint64_t access = FI_REMOTE_READ | FI_REMOTE_WRITE;
	const size_t size = WINDOW_SLOT(WINDOW_SLOTS);

	if (!node->options.window)
		return;
	node->window = allocate(size);
	must(fi_mr_reg(node->domain, node->window, size, access, 0, WINDOW_KEY + node->place, 0,
		       &node->region, NULL));
}

void node_open_domain(struct node *node, const union address *address)
{
	if (node->options.as_rxm)
		set_parameter("AS_RXM", "1");
	must(fixture_discover(&node->fixture, TEST_API, make_hints(&node->options), address));
	must(fixture_open_domain(&node->fixture));
	node->has_shared_memory = shared_memory_is_on();
	open_window(node);
}

static void open_queues(struct node *node)
{
	struct fi_av_attr av_attr = { .type = FI_AV_TABLE };
	struct fi_cq_attr cq_attr = { .format = FI_CQ_FORMAT_TAGGED };
	struct fi_cntr_attr counter_attr = { .wait_obj = FI_WAIT_UNSPEC };

	if (node->options.waiting == BY_SREAD)
		cq_attr.wait_obj = FI_WAIT_UNSPEC;
	if (node->options.waiting == BY_DESCRIPTOR)
		cq_attr.wait_obj = FI_WAIT_FD;
	must(fixture_open_queues(&node->fixture, &av_attr, &cq_attr));
	if (node->options.waiting == BY_COUNTER)
		must(fi_cntr_open(node->domain, &counter_attr, &node->counter, NULL));
}

union address node_name(const struct node *node)
{
	union address name = { 0 };
	size_t size = sizeof(name);

	must(fi_getname(&node->ep->fid, &name, &size));
	return name;
}

void node_open_endpoint(struct node *node, const union address *address)
{
	union address name;

	open_queues(node);
	check(node->info->src_addrlen == address_size(address));
	memcpy(node->info->src_addr, address, address_size(address));
	must(fixture_open_endpoint(&node->fixture));
	must(fixture_bind(&node->fixture, 0));
	if (node->counter)
		must(fi_ep_bind(node->ep, &node->counter->fid,
				FI_SEND | FI_RECV | FI_READ | FI_WRITE));
	must(fi_enable(node->ep));
	name = node_name(node);
	check(!address_port(address) || address_port(&name) == address_port(address));
	for (size_t rank = 0; rank < COUNT_OF(node->peers); rank++)
		node->peers[rank] = FI_ADDR_UNSPEC;
	traffic_open(node);
}

struct node *node_add_sibling(struct node *first, unsigned rank, const union address *address)
{
	struct node *last = first, *node = allocate(sizeof(*node));

	while (last->sibling)
		last = last->sibling;
	last->sibling = node;
	node->place = last->place + 1;
	node->rank = rank;
	node->options = first->options;
	node->has_shared_memory = first->has_shared_memory;
	node->info = first->info;
	node->fabric = first->fabric;
	node->domain = first->domain;
	open_window(node);
	node_open_endpoint(node, address);
	return node;
}

void node_insert(struct node *node, unsigned rank, const union address *address, uint64_t flags)
{
	check(fi_av_insert(node->av, address, 1, &node->peers[rank], flags, NULL) == 1);
}

void node_remove(struct node *node, unsigned rank)
{
	must(fi_av_remove(node->av, &node->peers[rank], 1, 0));
	node->peers[rank] = FI_ADDR_UNSPEC;
}

static void check_transport(const struct node *node)
{
	struct fi_weft_counters totals = node_counters(node, ANY_RANK);

	if (!node->has_shared_memory)
		check_equal(totals.shm_sent_bytes + totals.shm_received_bytes, 0);
	else if (!core_traffic_allowed)
		check_equal(totals.core_sent_bytes + totals.core_received_bytes, 0);
}

void node_close_endpoint(struct node *node)
{
	if (!node->ep)
		return;
	check_transport(node);
	close_object(node->ep);
	traffic_close(node);
	close_object(node->counter);
	fixture_close_queues(&node->fixture);
}

void node_close(struct node *node)
{
	while (node->sibling) {
		struct node *sibling = node->sibling;

		node->sibling = sibling->sibling;
		node_close_endpoint(sibling);
		close_object(sibling->region);
		free(sibling->window);
		free(sibling);
	}
	node_close_endpoint(node);
	close_object(node->region);
	fixture_close(&node->fixture);
	free(node->window);
	node->window = NULL;
}

struct fi_weft_counters node_counters(const struct node *node, unsigned rank)
{
	return read_counters(node->ep, node->peers[rank]);
}
