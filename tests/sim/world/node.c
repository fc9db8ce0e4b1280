#include "world/node.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/fid_ep.h"
#include "transport/shm/shm_link.h"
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

static int sim_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
		       const struct fi_info *hints, struct fi_info **info)
{
	int ret = provider()->getinfo(version, node, service, flags, hints, info);

	/* What libfabric adds to a utility provider's answer. */
	for (struct fi_info *each = ret ? NULL : *info; each; each = each->next) {
		char *core = each->fabric_attr->prov_name;

		must_system(asprintf(&each->fabric_attr->prov_name, "%s;ofi_weft", core));
		free(core);
		each->fabric_attr->prov_version = provider()->version;
		each->fabric_attr->api_version = version;
	}
	return ret;
}

static int sim_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fabric, void *context)
{
	int ret = provider()->fabric(attr, fabric, context);

	if (!ret)
		(*fabric)->api_version = attr->api_version;
	return ret;
}

void sim_node_install(void)
{
	fixture_entry_points = (struct fixture_entry_points){ sim_getinfo, sim_fabric };
}

int sim_node_open(struct fixture *node, union address address, uint64_t orders, size_t queue_size,
		  enum fi_wait_obj wait)
{
	const uint64_t caps = FI_MSG | FI_TAGGED | FI_RMA | FI_ATOMIC | FI_MULTI_RECV |
			      FI_DIRECTED_RECV | FI_SOURCE | FI_FENCE;
	struct fi_info *hints = fixture_hints(NULL, FI_EP_RDM, caps);
	int ret;

	hints->addr_format = address.any.sa_family == AF_IB ? FI_SOCKADDR_IB : FI_SOCKADDR_IN;
	hints->src_addrlen = address_size(&address);
	hints->src_addr = memcpy(allocate(sizeof(address)), &address, sizeof(address));
	hints->tx_attr->msg_order = orders;
	hints->tx_attr->size = queue_size;
	ret = fixture_discover(node, TEST_API, hints, NULL);
	if (ret)
		return ret;
	/* This has the provider read arrays of descriptors. It still takes NULL for any. */
	node->info->domain_attr->mr_mode |= FI_MR_LOCAL;
	ret = fixture_open_domain(node);
	return ret ?: sim_node_open_queues(node, wait);
}

int sim_node_open_queues(struct fixture *node, enum fi_wait_obj wait)
{
	struct fi_av_attr av = { .type = FI_AV_TABLE };
	struct fi_cq_attr cq = { .format = FI_CQ_FORMAT_TAGGED, .size = 16, .wait_obj = wait };

	return fixture_open_queues(node, &av, &cq);
}

int sim_node_endpoint(const struct fixture *node, struct fid_ep **ep)
{
	struct fixture copy = *node;
	int ret = fixture_open_endpoint(&copy) ?: fixture_bind(&copy, 0);

	*ep = copy.ep;
	return ret;
}

bool sim_node_is_linked_to_itself(struct fid_ep *ep)
{
	const struct weft_endpoint *endpoint = &weft_ep(ep)->endpoint;
	const struct weft_peer *self = weft_endpoint_find_peer(endpoint, &endpoint->name);

	return self && self->conn.state == WEFT_CONN_UP;
}

struct weft_shm_link *sim_node_local_link(struct fid_ep *ep, fi_addr_t peer)
{
	const struct weft_peer *named = weft_endpoint_slot(&weft_ep(ep)->endpoint, peer);

	if (!named || !weft_peer_is_local(named->holder) || !named->holder->hot->link->established)
		return NULL;
	return weft_shm_link_of(named->holder->hot->link);
}

void sim_node_forge_record(struct fid_ep *ep, fi_addr_t peer, unsigned kind, const void *bytes,
			   size_t size)
{
	struct weft_worker *worker = weft_ep(ep)->endpoint.worker;
	struct weft_shm_link *link;

	weft_worker_enter(worker);
	link = sim_node_local_link(ep, peer);
	if (link && weft_shm_link_reserve(link, (uint32_t)size)) {
		weft_ring_write(&link->out, kind, bytes, (uint32_t)size);
		weft_shm_link_notify(link);
	}
	weft_worker_leave(worker);
}
