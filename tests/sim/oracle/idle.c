/* Checks that idle endpoints keep no dead connection, and send little more than probes. */
#include "oracle/internal.h"

/* In one silence timeout, each end of a connection sends four probes and answers the other's. */
#define SENDS_OF_AN_END (2 * (4 + 1))

static struct fi_weft_counters sum_counters(void)
{
	struct fi_weft_counters sum = { 0 };

	for (size_t i = 0; i < oracle.site_count; i++) {
		struct fi_weft_counters each;

		if (!oracle_living(i))
			continue;
		each = actor_counters(oracle_living(i), NULL);
		sum.connections += each.connections;
		if (sim_node_is_linked_to_itself(oracle_living(i)->ep))
			sum.connections -= 2;
		sum.shm_connections += each.shm_connections;
		sum.dials += each.dials;
		sum.breaks += each.breaks;
	}
	return sum;
}

void oracle_idle(uint64_t silence_timeout)
{
	struct fi_weft_counters before, after;
	uint64_t sends, knocks;

	sim_trace("the world idles");
	oracle_run(silence_timeout + WEFT_SECOND);
	before = sum_counters();
	require(before.connections - before.shm_connections == 2 * sim_core_connections_up(),
		"%u ends are kept of %u connections",
		(unsigned)(before.connections - before.shm_connections), sim_core_connections_up());
	require(before.shm_connections == 2 * sim_local_connections_up(),
		"%u ends are kept of %u local links", (unsigned)before.shm_connections,
		sim_local_connections_up());
	knocks = sim_local.knocks;
	sends = sim_core.sends;
	oracle_run(silence_timeout);
	after = sum_counters();
	require(after.dials == before.dials && after.breaks == before.breaks,
		"an idle world dials, or loses a connection");
	/* A local link knocks for each packet, and each time that it is found silent. */
	require(sim_local.knocks - knocks <= 2 * SENDS_OF_AN_END * after.shm_connections,
		"%u idle ends knock %u times", (unsigned)after.shm_connections,
		(unsigned)(sim_local.knocks - knocks));
	require(sim_core.sends - sends <=
			SENDS_OF_AN_END * (after.connections - after.shm_connections),
		"%u idle ends send %u packets", (unsigned)after.connections,
		(unsigned)(sim_core.sends - sends));
}
