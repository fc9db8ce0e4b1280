#include "world/host.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "core/core.h"

#define RDMA_CM_BACKLOG 1024

struct sim_host *sim_newest_host;

struct sim_host *sim_host_open(uint32_t address)
{
	struct sim_host *host = sim_keep(sizeof(*host));

	host->previous = sim_newest_host;
	sim_host_add_rail(host, address, sim_core.transport);
	host->backlog = RDMA_CM_BACKLOG;
	return sim_newest_host = host;
}

struct sim_rail *sim_host_add_rail(struct sim_host *host, uint32_t address,
				   enum sim_transport transport)
{
	struct sim_rail *rail = &host->rails[host->rail_count];

	check(host->rail_count < weft_count(host->rails));
	*rail = (struct sim_rail){
		.host = host, .transport = transport, .address = address, .pkeys = { UINT16_MAX }
	};
	snprintf(rail->name, sizeof(rail->name), "sim%u", (uint8_t)host->rail_count++);
	return rail;
}

struct sim_rail *sim_host_find_rail(struct sim_host *host, const char *name)
{
	SIM_EACH_RAIL (rail, host) {
		if (!strcmp(rail->name, name))
			return rail;
	}
	return NULL;
}

struct sim_rail *sim_host_rail_at(struct sim_host *host, uint32_t address)
{
	SIM_EACH_RAIL (rail, host) {
		if (rail->address == address)
			return rail;
	}
	return host->second && host->second == address ? host->rails : NULL;
}

uint64_t sim_host_faulty_until(const struct sim_host *host)
{
	return MAX(MAX(host->silent_until, host->small_mtu_until),
		   MAX(host->unaddressed_until, host->routeless_until));
}
