#include "fabric.h"

#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <stdlib.h>
#include <string.h>

#include "transfer.h"

#define API_VERSION FI_VERSION(1, 17)

enum {
	CQ_SIZE = 4096,
	PAGE = 4096
};

static void fabric_check(const char *call, ssize_t result)
{
	if (result < 0)
		give_up(OUTCOME_FAILED, "%s: %s", call, fi_strerror((int)-result));
}

static void *must_have(void *memory)
{
	if (!memory)
		give_up(OUTCOME_FAILED, "out of memory");
	return memory;
}

static struct fi_info *make_hints(const struct fabric_plan *plan)
{
	struct fi_info *hints = must_have(fi_allocinfo());

	hints->mode = FI_CONTEXT | FI_CONTEXT2;
	hints->fabric_attr->prov_name = must_have(strdup(plan->provider));
	hints->domain_attr->threading = plan->thread_safe ? FI_THREAD_SAFE : FI_THREAD_DOMAIN;
	hints->domain_attr->data_progress =
		plan->needs & NEED_AUTO_PROGRESS ? FI_PROGRESS_AUTO : FI_PROGRESS_MANUAL;
	hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
	hints->domain_attr->mr_mode =
		FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
	hints->tx_attr->msg_order = FI_ORDER_SAS;
	hints->rx_attr->msg_order = FI_ORDER_SAS;
	hints->ep_attr->type = plan->bare ? FI_EP_MSG : FI_EP_RDM;
	hints->caps = plan->bare ? FI_MSG : FI_TAGGED | FI_DIRECTED_RECV;
	if (plan->needs & NEED_RMA) {
		hints->caps |= FI_RMA;
		/* Providers differ in their default completion level. */
		hints->tx_attr->op_flags = FI_DELIVERY_COMPLETE;
	}
	if (plan->needs & NEED_ATOMICS)
		hints->caps |= FI_ATOMIC;
	return hints;
}

/* Asking for "tcp" also lists the utility providers over it, so the name must be compared. */
static struct fi_info *find_provider(const struct fabric_plan *plan)
{
	struct fi_info *hints = make_hints(plan), *offers = NULL, *chosen = NULL;
	uint64_t flags = plan->address ? FI_SOURCE : 0;
	int result = fi_getinfo(API_VERSION, plan->address, NULL, flags, hints, &offers);

	/* A provider whose default receive queue is too short for the test is asked for more. */
	if (!result && !plan->bare && offers->rx_attr->size < plan->most_pending) {
		fi_freeinfo(offers);
		offers = NULL;
		hints->rx_attr->size = plan->most_pending;
		result = fi_getinfo(API_VERSION, plan->address, NULL, flags, hints, &offers);
		if (result == -FI_ENODATA)
			give_up(OUTCOME_TOO_LARGE, "it cannot hold that many posted receives");
	}
	if (result != -FI_ENODATA)
		fabric_check("fi_getinfo", result);
	for (struct fi_info *offer = offers; offer && !chosen; offer = offer->next)
		if (!strcasecmp(offer->fabric_attr->prov_name, plan->provider))
			chosen = must_have(fi_dupinfo(offer));
	fi_freeinfo(offers);
	fi_freeinfo(hints);
	if (!chosen)
		give_up(OUTCOME_ABSENT, "libfabric offers no such endpoint at %s",
			plan->address ? plan->address : "this host");
	return chosen;
}

/* Contexts are touched only when first used, so that they do not count as the provider's memory. */
static void allocate(struct fabric *fabric, const struct fabric_plan *plan, uint64_t key)
{
	size_t half = (plan->largest_message + PAGE) / PAGE * PAGE;
	uint64_t access = FI_SEND | FI_RECV;

	fabric->routes = must_have(calloc(plan->routes, sizeof(*fabric->routes)));
	fabric->endpoints = must_have(calloc(plan->routes, sizeof(struct fid_ep *)));
	fabric->contexts = must_have(malloc(plan->most_pending * sizeof(*fabric->contexts)));
	fabric->unused_contexts = fabric->contexts;
	fabric->outgoing = must_have(aligned_alloc(PAGE, 2 * half));
	fabric->incoming = fabric->outgoing + half;
	memset(fabric->outgoing, 0, 2 * half);
	if (!plan->needs && !(fabric->info->domain_attr->mr_mode & FI_MR_LOCAL))
		return;
	if (plan->needs & NEED_REMOTE_ACCESS)
		access |= FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE;
	fabric_check("fi_mr_reg", fi_mr_reg(fabric->domain, fabric->outgoing, 2 * half, access, 0,
					    key, 0, &fabric->region, NULL));
	fabric->descriptor = fi_mr_desc(fabric->region);
}

struct remote_buffers fabric_expose(const struct fabric *fabric)
{
	bool by_address = fabric->info->domain_attr->mr_mode & FI_MR_VIRT_ADDR;
	uint64_t start = by_address ? (uintptr_t)fabric->outgoing : 0;

	return (struct remote_buffers){ .key = fi_mr_key(fabric->region),
					.outgoing = start,
					.incoming = start + (fabric->incoming - fabric->outgoing) };
}

static void open_cq(struct fabric *fabric, const struct fabric_plan *plan)
{
	struct fi_cq_attr cq = { .size = CQ_SIZE,
				 .format = fabric->bare ? FI_CQ_FORMAT_MSG : FI_CQ_FORMAT_TAGGED };

	if (plan->needs & NEED_WAIT_FD)
		cq.wait_obj = FI_WAIT_FD;
	fabric_check("fi_cq_open", fi_cq_open(fabric->domain, &cq, &fabric->cq, NULL));
	if (plan->needs & NEED_WAIT_FD)
		fabric_check("FI_GETWAIT",
			     fi_control(&fabric->cq->fid, FI_GETWAIT, &fabric->wait_fd));
}

void fabric_open(struct fabric *fabric, const struct fabric_plan *plan)
{
	struct fi_eq_attr eq = { .wait_obj = FI_WAIT_UNSPEC };
	struct fi_av_attr av = { .type = FI_AV_TABLE, .count = plan->routes };

	fabric->bare = plan->bare;
	fabric->info = find_provider(plan);
	fabric_check("fi_fabric", fi_fabric(fabric->info->fabric_attr, &fabric->handle, NULL));
	fabric_check("fi_domain", fi_domain(fabric->handle, fabric->info, &fabric->domain, NULL));
	open_cq(fabric, plan);
	if (plan->bare)
		fabric_check("fi_eq_open", fi_eq_open(fabric->handle, &eq, &fabric->eq, NULL));
	else
		fabric_check("fi_av_open", fi_av_open(fabric->domain, &av, &fabric->av, NULL));
	allocate(fabric, plan, fabric->next_key++);
}

void fabric_open_shared(struct fabric *fabric, const struct fabric_plan *plan, struct fabric *owner)
{
	fabric->borrows_domain = true;
	fabric->info = owner->info;
	fabric->handle = owner->handle;
	fabric->domain = owner->domain;
	fabric->av = owner->av;
	open_cq(fabric, plan);
	allocate(fabric, plan, owner->next_key++);
}

static void close_domain(struct fabric *fabric)
{
	if (fabric->av)
		fi_close(&fabric->av->fid);
	fi_close(&fabric->domain->fid);
	if (fabric->eq)
		fi_close(&fabric->eq->fid);
	fi_close(&fabric->handle->fid);
	fi_freeinfo(fabric->info);
}

void fabric_close(struct fabric *fabric)
{
	for (size_t i = 0; i < fabric->endpoint_count; i++)
		fi_close(&fabric->endpoints[i]->fid);
	if (fabric->listener)
		fi_close(&fabric->listener->fid);
	if (fabric->region)
		fi_close(&fabric->region->fid);
	fi_close(&fabric->cq->fid);
	if (!fabric->borrows_domain)
		close_domain(fabric);
	free(fabric->outgoing);
	free(fabric->contexts);
	free(fabric->endpoints);
	free(fabric->routes);
}

static struct fid_ep *open_endpoint(struct fabric *fabric, struct fi_info *info)
{
	struct fid *directory = fabric->bare ? &fabric->eq->fid : &fabric->av->fid;
	struct fid_ep *endpoint;

	fabric_check("fi_endpoint", fi_endpoint(fabric->domain, info, &endpoint, NULL));
	fabric->endpoints[fabric->endpoint_count++] = endpoint;
	fabric_check("fi_ep_bind", fi_ep_bind(endpoint, directory, 0));
	fabric_check("fi_ep_bind", fi_ep_bind(endpoint, &fabric->cq->fid, FI_TRANSMIT | FI_RECV));
	fabric_check("fi_enable", fi_enable(endpoint));
	return endpoint;
}

static void open_listener(struct fabric *fabric)
{
	fabric_check("fi_passive_ep",
		     fi_passive_ep(fabric->handle, fabric->info, &fabric->listener, NULL));
	fabric_check("fi_pep_bind", fi_pep_bind(fabric->listener, &fabric->eq->fid, 0));
	fabric_check("fi_listen", fi_listen(fabric->listener));
}

struct fid_ep *fabric_add_endpoint(struct fabric *fabric, struct name *name)
{
	struct fid_ep *endpoint = NULL;

	if (!fabric->bare)
		endpoint = open_endpoint(fabric, fabric->info);
	else if (!fabric->listener)
		open_listener(fabric);
	name->length = sizeof(name->bytes);
	fabric_check("fi_getname", fi_getname(endpoint ? &endpoint->fid : &fabric->listener->fid,
					      name->bytes, &name->length));
	return endpoint;
}

fi_addr_t fabric_insert(struct fabric *fabric, const struct name *name)
{
	fi_addr_t address;

	if (fi_av_insert(fabric->av, name->bytes, 1, &address, 0, NULL) != 1)
		give_up(OUTCOME_FAILED, "fi_av_insert refused the other side's address");
	return address;
}

static struct fi_info *await_event(struct fabric *fabric, uint32_t expected)
{
	struct patience patience = { 0 };
	struct fi_eq_err_entry error = { 0 };
	struct {
		_Alignas(struct fi_eq_cm_entry) char bytes[sizeof(struct fi_eq_cm_entry) + 256];
	} entry;
	uint32_t event;
	ssize_t result;

	while ((result = fi_eq_read(fabric->eq, &event, &entry, sizeof(entry), 0)) == -FI_EAGAIN)
		transfer_poll(fabric, &patience);
	if (result == -FI_EAVAIL && fi_eq_readerr(fabric->eq, &error, 0) > 0)
		result = -error.err;
	fabric_check("connecting", result);
	if (event != expected)
		give_up(OUTCOME_FAILED, "connecting: %s", fi_tostr(&event, FI_TYPE_EQ_EVENT));
	return ((struct fi_eq_cm_entry *)entry.bytes)->info;
}

struct fid_ep *fabric_connect(struct fabric *fabric, const struct name *name)
{
	struct fi_info *info = must_have(fi_dupinfo(fabric->info));
	struct fid_ep *endpoint;

	free(info->dest_addr);
	info->dest_addr = memcpy(must_have(malloc(name->length)), name->bytes, name->length);
	info->dest_addrlen = name->length;
	endpoint = open_endpoint(fabric, info);
	fi_freeinfo(info);
	fabric_check("fi_connect", fi_connect(endpoint, name->bytes, NULL, 0));
	await_event(fabric, FI_CONNECTED);
	return endpoint;
}

struct fid_ep *fabric_accept(struct fabric *fabric)
{
	struct fi_info *info = await_event(fabric, FI_CONNREQ);
	struct fid_ep *endpoint = open_endpoint(fabric, info);

	fi_freeinfo(info);
	fabric_check("fi_accept", fi_accept(endpoint, NULL, 0));
	await_event(fabric, FI_CONNECTED);
	return endpoint;
}
