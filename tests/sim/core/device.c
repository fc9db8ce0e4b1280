/* The libibverbs calls by which the provider asks for the limits of the simulated RDMA device. */
#include "core/core.h"
#include "world/wrapped.h"

struct ibv_device **__wrap_ibv_get_device_list(int *count)
{
	static struct ibv_device device = { .name = "sim0" };
	static struct ibv_device *devices[] = { &device, NULL };

	if (count)
		*count = 1;
	return devices;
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
	*attr = (struct ibv_device_attr){ .max_cqe = sim_core.cq_limit };
	return 0;
}
