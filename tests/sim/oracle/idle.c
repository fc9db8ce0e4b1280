/* Checks that idle endpoints keep no dead connection, and send little more than probes. */
#include "oracle/internal.h"

/* In one silence timeout, each end of a connection sends four probes and answers the other's. */
#define SENDS_OF_AN_END (2 * (4 + 1))
/* A parked peer is dialed as often as a connected one is probed. */
#define DIALS_OF_A_PARKED_PEER (4 + 1)
/* How long a link that only carries stripes may stay unused, with a margin for its timer. */
#define SIDE_LINK_LIFE (40 * WEFT_SECOND)

/* The ends that the providers count, but for those of links to themselves. */
static uint64_t count_core_ends(void)
{
	uint64_t ends = oracle_total(connections) - oracle_total(shm_connections);

	for (size_t i = 0; i < oracle.site_count; i++) {
		if (oracle_living(i) && sim_node_is_linked_to_itself(oracle_living(i)->ep))
			ends -= 2;
	}
	return ends;
}

static bool has_further_rails(void)
{
	for (size_t i = 0; i < oracle.site_count; i++) {
		if (oracle.sites[i].host->rail_count > 1)
			return true;
	}
	return false;
}

static void check_only_probes(uint64_t silence_timeout)
{
	uint64_t core_ends = count_core_ends(), local_ends = oracle_total(shm_connections);
	uint64_t knocks = sim_local.knocks, sends = sim_core.sends;
	uint64_t dials = oracle_total(dials), breaks = oracle_total(breaks);

	require(core_ends == 2 * sim_core_connections_up(), "%u ends are kept of %u connections",
		(unsigned)core_ends, sim_core_connections_up());
	require(local_ends == 2 * sim_local_connections_up(), "%u ends are kept of %u local links",
		(unsigned)local_ends, sim_local_connections_up());
	oracle_run(silence_timeout);
	require(oracle_total(dials) == dials && oracle_total(breaks) == breaks,
		"an idle world dials, or loses a connection");
	/* A local link knocks for each packet, and each time that it is found silent. */
	require(sim_local.knocks - knocks <= 2 * SENDS_OF_AN_END * local_ends,
		"%u idle ends knock %u times", (unsigned)local_ends,
		(unsigned)(sim_local.knocks - knocks));
	require(sim_core.sends - sends <= SENDS_OF_AN_END * core_ends,
		"%u idle ends send %u packets", (unsigned)core_ends,
		(unsigned)(sim_core.sends - sends));
}

/* Each dial to a parked peer parks another, so in the end any may be the parked one. */
static void check_few_redials(uint64_t silence_timeout)
{
	uint64_t parks = oracle_total(parks), peers = oracle_total(peers);

	oracle_run(silence_timeout);
	/* A link may need room at both its ends, and both ends of a parked one count it. */
	require(oracle_total(parks) - parks <= 2 * DIALS_OF_A_PARKED_PEER * peers,
		"%u idle peers are parked %u times", (unsigned)peers,
		(unsigned)(oracle_total(parks) - parks));
}

void oracle_idle(uint64_t silence_timeout)
{
	sim_trace("the world idles");
	oracle_run(silence_timeout + (has_further_rails() ? SIDE_LINK_LIFE : WEFT_SECOND));
	if (oracle_total(parks))
		check_few_redials(silence_timeout);
	else
		check_only_probes(silence_timeout);
}
