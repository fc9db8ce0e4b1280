#include "transport.h"

#include <rdma/fi_ext_weft.h>
#include <stdlib.h>
#include <string.h>

void transport_expect(const struct fabric *fabric, size_t route, bool local)
{
	const struct route *peer = &fabric->routes[route];
	const char *setting = getenv(SHM_VARIABLE);
	struct fi_weft_counters counters = { 0 };
	struct fi_weft_counter_ops *ops;

	if ((setting && !strcmp(setting, "0")) ||
	    !strcasestr(fabric->info->fabric_attr->prov_name, "ofi_weft") ||
	    fi_open_ops(&peer->endpoint->fid, FI_WEFT_COUNTER_OPS, 0, (void **)&ops, NULL) ||
	    ops->read(peer->endpoint, peer->address, &counters, sizeof(counters)))
		return;
	if (local && !counters.shm_connections)
		give_up(OUTCOME_FAILED, "a local peer is not connected through shared memory");
	if (!local && counters.connections == counters.shm_connections)
		give_up(OUTCOME_FAILED, "a remote peer is not connected through the core");
}
