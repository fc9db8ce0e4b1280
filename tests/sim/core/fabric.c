/* The simulated core's fabric and domain, and the opening and closing of all its objects. */
#include <string.h>

#include "core/objects.h"
#include "world/service.h"
#include "world/wrapped.h"

void *sim_object_open(size_t size, size_t class, struct fi_ops *ops, void *context)
{
	struct fid *fid;

	if (!sim_process_request("an object of the core"))
		return NULL;
	fid = sim_keep(size);
	*fid = (struct fid){ .fclass = class, .context = context, .ops = ops };
	sim_current->core_objects++;
	return fid;
}

void sim_object_check(const struct fid *fid)
{
	require(fid->fclass != FI_CLASS_UNSPEC, "uses a closed object of the core");
}

void sim_object_close(struct fid *fid, unsigned users)
{
	sim_object_check(fid);
	require(!users, "closes an object of class %zu that %u others use", fid->fclass, users);
	fid->fclass = FI_CLASS_UNSPEC;
	sim_current->core_objects--;
}

bool sim_fabric_has_events(const struct sim_fabric *fabric)
{
	return !TAILQ_EMPTY(&fabric->ready_eqs) || (fabric->cq && fabric->cq->entries.count) ||
	       !TAILQ_EMPTY(&fabric->readable);
}

void sim_fabric_notify(struct sim_fabric *fabric)
{
	if (fabric->service)
		sim_service_notify(fabric->service);
}

ssize_t sim_found_empty(const struct fid *queue)
{
	if (sim_core.found_empty)
		sim_core.found_empty(queue);
	return -FI_EAGAIN;
}

size_t sim_queue_lock(const struct sim_fabric *fabric, size_t entries, size_t entry_bytes)
{
	size_t bytes = WEFT_PAGE;

	if (!sim_fabric_is_verbs(fabric))
		return 0;
	while (bytes < (entries + 1) * entry_bytes)
		bytes *= 2;
	return sim_process_lock(bytes) ? bytes : SIZE_MAX;
}

static int domain_close(struct fid *fid)
{
	struct sim_domain *domain = (struct sim_domain *)fid;

	sim_object_close(fid, domain->users);
	domain->fabric->users--;
	return 0;
}

static int domain_open(struct fid_fabric *fid, struct fi_info *info, struct fid_domain **result,
		       void *context)
{
	static struct fi_ops fid_ops = { .size = sizeof(fid_ops), .close = domain_close };
	static struct fi_ops_domain ops = {
		.size = sizeof(ops),
		.cq_open = sim_cq_open,
		.endpoint = sim_end_open,
		.srx_ctx = sim_srx_open,
	};
	struct sim_rail *rail = sim_host_find_rail(sim_current->host, info->domain_attr->name);
	struct sim_domain *domain;

	sim_object_check(&fid->fid);
	require(rail && rail->transport == ((struct sim_fabric *)fid)->transport,
		"opens the domain %s, which its fabric does not have", info->domain_attr->name);
	if (sim_rail_has(rail, SIM_RAIL_REMOVED))
		return -FI_ENODEV;
	domain = sim_object_open(sizeof(*domain), FI_CLASS_DOMAIN, &fid_ops, context);
	if (!domain)
		return -FI_ENOMEM;
	domain->fid.ops = &ops;
	domain->fid.mr = &sim_region_ops;
	domain->fabric = (struct sim_fabric *)fid;
	domain->fabric->users++;
	domain->rail = rail;
	domain->takes_gpus = info->caps & FI_HMEM;
	domain->previous = rail->newest_domain;
	rail->newest_domain = domain;
	*result = &domain->fid;
	return 0;
}

static int fabric_trywait(struct fid_fabric *fid, struct fid **fids, int count)
{
	struct sim_fabric *fabric = (struct sim_fabric *)fid;

	for (int i = 0; i < count; i++) {
		sim_object_check(fids[i]);
		if (fids[i]->fclass == FI_CLASS_EQ)
			sim_eq_drive((struct sim_eq *)fids[i]);
	}
	if (sim_is_old())
		sim_input_progress(fabric);
	for (int i = 0; i < count; i++) {
		if (fids[i]->fclass == FI_CLASS_EQ
			    ? !TAILQ_EMPTY(&((struct sim_eq *)fids[i])->events)
			    : fabric->cq->entries.count != 0)
			return -FI_EAGAIN;
	}
	return 0;
}

static int fabric_close(struct fid *fid)
{
	sim_object_close(fid, ((struct sim_fabric *)fid)->users);
	return 0;
}

int __wrap_fi_fabric(struct fi_fabric_attr *attr, struct fid_fabric **result, void *context)
{
	static struct fi_ops fid_ops = { .size = sizeof(fid_ops), .close = fabric_close };
	static struct fi_ops_fabric ops = {
		.size = sizeof(ops),
		.domain = domain_open,
		.passive_ep = sim_listener_open,
		.eq_open = sim_eq_open,
		.trywait = fabric_trywait,
	};
	const char *name = attr->prov_name ? attr->prov_name : "";
	enum sim_transport transport = strcmp(name, sim_core_name(SIM_TCP)) ? SIM_VERBS : SIM_TCP;
	struct sim_fabric *fabric;

	if (strcmp(name, sim_core_name(transport)) != 0)
		return -FI_ENODEV;
	fabric = sim_object_open(sizeof(*fabric), FI_CLASS_FABRIC, &fid_ops, context);
	if (!fabric)
		return -FI_ENOMEM;
	fabric->fid.ops = &ops;
	fabric->fid.api_version = attr->api_version;
	fabric->transport = transport;
	fabric->process = sim_current;
	TAILQ_INIT(&fabric->readable);
	TAILQ_INIT(&fabric->ready_eqs);
	*result = &fabric->fid;
	return 0;
}
