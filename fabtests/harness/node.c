#include "node.h"

#include <netdb.h>
#include <stdlib.h>
#include <string.h>

#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include "check.h"
#include "traffic.h"

struct fi_info *node_discover(struct fi_info *hints, const char *provider,
			      const union address *address)
{
	char host[NI_MAXHOST], port[NI_MAXSERV];
	struct fi_info *info;

	require_that(!getnameinfo(&address->any, address_size(address), host, sizeof(host), port,
				  sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV));
	hints->fabric_attr->prov_name = strdup(provider);
	must(fi_getinfo(FI_VERSION(1, 17), host, port, FI_SOURCE, hints, &info));
	fi_freeinfo(hints);
	return info;
}

static struct fi_info *discover(const struct node_options *options, const union address *address)
{
	struct fi_info *hints = fi_allocinfo();

	require_that(hints);
	hints->caps = FI_TAGGED | FI_DIRECTED_RECV | FI_SOURCE | FI_RMA | FI_ATOMIC;
	if (options->source_errors)
		hints->caps |= FI_SOURCE_ERR;
	hints->ep_attr->type = FI_EP_RDM;
	hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS;
	hints->tx_attr->size = hints->rx_attr->size = options->queue_size;
	hints->tx_attr->op_flags = options->default_flags;
	hints->domain_attr->cq_data_size = sizeof(uint32_t);
	if (options->automatic_progress) {
		hints->domain_attr->control_progress = FI_PROGRESS_AUTO;
		hints->domain_attr->data_progress = FI_PROGRESS_AUTO;
	}
	return node_discover(hints, provider_name(), address);
}

void node_open_domain(struct node *node, const union address *address)
{
	const uint64_t access = FI_REMOTE_READ | FI_REMOTE_WRITE;
	const size_t size = WINDOW_SLOT(WINDOW_SLOTS);

	node->info = discover(&node->options, address);
	must(fi_fabric(node->info->fabric_attr, &node->fabric, NULL));
	must(fi_domain(node->fabric, node->info, &node->domain, NULL));
	if (!node->options.window)
		return;
	node->window = calloc(1, size);
	require_that(node->window);
	must(fi_mr_reg(node->domain, node->window, size, access, 0, WINDOW_KEY, 0, &node->region,
		       NULL));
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
	must(fi_av_open(node->domain, &av_attr, &node->av, NULL));
	must(fi_cq_open(node->domain, &cq_attr, &node->cq, NULL));
	if (node->options.waiting == BY_COUNTER)
		must(fi_cntr_open(node->domain, &counter_attr, &node->counter, NULL));
}

void node_open_endpoint(struct node *node, const union address *address)
{
	union address name;
	size_t size = sizeof(name);

	open_queues(node);
	require_that(node->info->src_addrlen == address_size(address));
	memcpy(node->info->src_addr, address, address_size(address));
	must(fi_endpoint(node->domain, node->info, &node->ep, NULL));
	must(fi_ep_bind(node->ep, &node->av->fid, 0));
	must(fi_ep_bind(node->ep, &node->cq->fid, FI_TRANSMIT | FI_RECV));
	if (node->counter)
		must(fi_ep_bind(node->ep, &node->counter->fid,
				FI_SEND | FI_RECV | FI_READ | FI_WRITE));
	must(fi_enable(node->ep));
	must(fi_getname(&node->ep->fid, &name, &size));
	require_that(address_port(&name) == address_port(address));
	for (size_t rank = 0; rank < COUNT_OF(node->peers); rank++)
		node->peers[rank] = FI_ADDR_UNSPEC;
	traffic_open(node);
}

void node_insert(struct node *node, unsigned rank, const union address *address, uint64_t flags)
{
	require_that(fi_av_insert(node->av, address, 1, &node->peers[rank], flags, NULL) == 1);
}

void node_remove(struct node *node, unsigned rank)
{
	must(fi_av_remove(node->av, &node->peers[rank], 1, 0));
	node->peers[rank] = FI_ADDR_UNSPEC;
}

void node_close_endpoint(struct node *node)
{
	if (!node->ep)
		return;
	must(fi_close(&node->ep->fid));
	node->ep = NULL;
	traffic_close(node);
	if (node->counter)
		must(fi_close(&node->counter->fid));
	must(fi_close(&node->cq->fid));
	must(fi_close(&node->av->fid));
}

void node_close(struct node *node)
{
	node_close_endpoint(node);
	if (!node->domain)
		return;
	if (node->region)
		must(fi_close(&node->region->fid));
	must(fi_close(&node->domain->fid));
	must(fi_close(&node->fabric->fid));
	fi_freeinfo(node->info);
	free(node->window);
	*node = (struct node){ 0 };
}

struct fi_weft_counters node_counters(const struct node *node, unsigned rank)
{
	struct fi_weft_counter_ops *ops;
	struct fi_weft_counters counters;

	must(fi_open_ops(&node->ep->fid, FI_WEFT_COUNTER_OPS, 0, (void **)&ops, NULL));
	must(ops->read(node->ep, node->peers[rank], &counters, sizeof(counters)));
	return counters;
}
