#include "cases/rails.h"

#include <sys/param.h>

#define SHORTEST_GAP (20 * WEFT_US)

void rails_install(size_t count, enum cabling cabling)
{
	sim_core.retry_time = 0;
	for (struct site *site = oracle.sites; site < oracle.sites + count; site++) {
		bool is_standby = cabling == TCP_STANDBY;

		if (site->host->rail_count == 1)
			site_add_rail(site, cabling != ONE_NETWORK,
				      is_standby ? SIM_TCP : sim_core.transport)
				->is_standby = is_standby;
	}
}

/* The gaps between polls grow with the time so far, which is thus right to a five-hundredth. */
uint64_t time_until_done(const struct op *op, uint64_t within)
{
	uint64_t start = sim_now;

	for (oracle_poll(); op->state == OP_PENDING; oracle_poll()) {
		require(sim_now - start <= within, "operation %u takes more than %.3f s", op->id,
			(double)within / WEFT_SECOND);
		sim_run(MAX(SHORTEST_GAP, (sim_now - start) / 500));
	}
	require(op->state == OP_DONE, "operation %u fails: %s", op->id, op->text);
	return sim_now - start;
}
