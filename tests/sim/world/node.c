#include "world/node.h"

#include <stdlib.h>
#include <string.h>

#include "world/wrapped.h"

struct fi_provider *fi_prov_ini(void);

/* libfabric itself is never started. */
int __wrap_fi_param_define(const struct fi_provider *provider, const char *name, int type,
			   const char *help, ...)
{
	return 0;
}

static struct fi_provider *provider(void)
{
	static struct fi_provider *loaded;

	if (!loaded)
		loaded = fi_prov_ini();
	return loaded;
}

int sim_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
		const struct fi_info *hints, struct fi_info **info)
{
	int ret = provider()->getinfo(version, node, service, flags, hints, info);

	/* What libfabric adds to a utility provider's answer. */
	for (struct fi_info *each = ret ? NULL : *info; each; each = each->next) {
		free(each->fabric_attr->prov_name);
		each->fabric_attr->prov_name =
			strdup(sim_core.manner == SIM_VERBS ? "verbs;ofi_weft" : "tcp;ofi_weft");
		each->fabric_attr->prov_version = provider()->version;
		each->fabric_attr->api_version = version;
	}
	return ret;
}

int sim_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fabric)
{
	int ret = provider()->fabric(attr, fabric, NULL);

	if (!ret)
		(*fabric)->api_version = attr->api_version;
	return ret;
}

static int choose(struct sim_node *node, union sim_address address, uint64_t orders,
		  size_t queue_size)
{
	struct fi_tx_attr tx = { .msg_order = orders, .size = queue_size };
	struct fi_ep_attr ep = { .type = FI_EP_RDM };
	struct fi_info hints = {
		.caps = FI_MSG | FI_TAGGED | FI_RMA | FI_ATOMIC | FI_MULTI_RECV | FI_DIRECTED_RECV |
			FI_SOURCE | FI_FENCE,
		.addr_format = FI_SOCKADDR_IN,
		.src_addr = &address,
		.src_addrlen = sizeof(address.v4),
		.tx_attr = &tx,
		.ep_attr = &ep,
	};

	return sim_getinfo(SIM_API_VERSION, NULL, NULL, 0, &hints, &node->info);
}

int sim_node_open(struct sim_node *node, union sim_address address, uint64_t orders,
		  size_t queue_size)
{
	struct fi_av_attr av = { .type = FI_AV_TABLE };
	struct fi_cq_attr cq = { .format = FI_CQ_FORMAT_TAGGED, .size = 16 };
	int ret = choose(node, address, orders, queue_size);

	if (!ret)
		ret = sim_fabric(node->info->fabric_attr, &node->fabric);
	if (!ret)
		ret = fi_domain(node->fabric, node->info, &node->domain, NULL);
	if (!ret)
		ret = fi_av_open(node->domain, &av, &node->av, NULL);
	return ret ? ret : fi_cq_open(node->domain, &cq, &node->cq, NULL);
}

void sim_node_close(struct sim_node *node)
{
	sim_close(node->cq);
	sim_close(node->av);
	sim_close(node->domain);
	sim_close(node->fabric);
	fi_freeinfo(node->info);
}

int sim_node_endpoint(struct sim_node *node, struct fid_ep **ep)
{
	int ret = fi_endpoint(node->domain, node->info, ep, NULL);

	if (!ret)
		ret = fi_ep_bind(*ep, &node->av->fid, 0);
	return ret ? ret : fi_ep_bind(*ep, &node->cq->fid, FI_TRANSMIT | FI_RECV);
}

struct fi_weft_counters sim_counters(struct fid_ep *ep, fi_addr_t peer)
{
	struct fi_weft_counter_ops *ops;
	struct fi_weft_counters counters;

	sim_check(!fi_open_ops(&ep->fid, FI_WEFT_COUNTER_OPS, 0, (void **)&ops, NULL) &&
			  !ops->read(ep, peer, &counters, sizeof(counters)),
		  "cannot read the counters");
	return counters;
}
