/* The libibverbs calls by which the provider asks for the limits of the simulated RDMA devices. */
#include <string.h>

#include "core/core.h"
#include "world/wrapped.h"

#define SIW_VENDOR 0x626d74

struct ibv_device **__wrap_ibv_get_device_list(int *count)
{
	static struct ibv_device devices[WEFT_RAILS_MAX], *list[WEFT_RAILS_MAX + 1];
	int found = 0;

	SIM_EACH_RAIL (rail, sim_current->host) {
		if (rail->transport != SIM_VERBS || sim_rail_has(rail, SIM_RAIL_REMOVED))
			continue;
		memcpy(devices[found].name, rail->name, sizeof(rail->name));
		list[found] = &devices[found];
		found++;
	}
	list[found] = NULL;
	if (count)
		*count = found;
	return list;
}

void __wrap_ibv_free_device_list(struct ibv_device **devices)
{
}

struct ibv_context *__wrap_ibv_open_device(struct ibv_device *device)
{
	static struct ibv_context context;

	sim_current->core_objects++;
	return &context;
}

int __wrap_ibv_close_device(struct ibv_context *context)
{
	sim_current->core_objects--;
	return 0;
}

int __wrap_ibv_query_device(struct ibv_context *context, struct ibv_device_attr *attr)
{
	*attr = (struct ibv_device_attr){ .vendor_id = sim_core.is_siw ? SIW_VENDOR : 0,
					  .max_cqe = sim_core.cq_limit,
					  .max_qp = sim_core.queue_pair_limit,
					  .max_srq = sim_core.srx_limit ? 1024 : 0,
					  .max_srq_wr = sim_core.srx_limit };
	return 0;
}

enum ibv_fork_status __wrap_ibv_is_fork_initialized(void)
{
	return sim_core.is_fork_unsafe ? IBV_FORK_DISABLED : IBV_FORK_UNNEEDED;
}
