#include "world/host.h"

#include <sys/param.h>

#include "world/world.h"

#define RDMA_CM_BACKLOG 1024

struct sim_host *sim_newest_host;

struct sim_host *sim_host_open(uint32_t address)
{
	struct sim_host *host = sim_keep(sizeof(*host));

	host->previous = sim_newest_host;
	host->address = address;
	host->backlog = RDMA_CM_BACKLOG;
	return sim_newest_host = host;
}

uint64_t sim_host_faulty_until(const struct sim_host *host)
{
	return MAX(MAX(host->silent_until, host->small_mtu_until),
		   MAX(host->unaddressed_until, host->routeless_until));
}
