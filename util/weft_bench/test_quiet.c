/*
 * What the quiet peers of one transport cost the traffic of the other. A turn measures latency
 * alone, connects the quiet peers, and measures again, so both figures come from the same two
 * processes, a moment apart. The quiet peers are endpoints of a second domain in the same process.
 */
#include <stdlib.h>
#include <string.h>

#include "system.h"
#include "tests.h"
#include "transport.h"

enum {
	QUIET_LOCAL_PEERS = 8,
	QUIET_ROUTE = 1, /* the side's route to whichever quiet peer it is meeting */
};

/* Long enough for lazy acknowledgements to pass, after which a peer is quiet. */
#define SETTLE_SECONDS 0.05

/* Static, because while_waiting takes no argument. */
static struct fabric *busy, quiet;

static void progress_busy(void)
{
	transfer_progress(busy);
}

static void progress_quiet(void)
{
	transfer_progress(&quiet);
}

/* ofi_weft reads the variable when a domain opens, so the side's own domain is not affected. */
static void open_without_shared_memory(const struct fabric_plan *plan)
{
	const char *current = getenv(SHM_VARIABLE);
	char *saved = current ? strdup(current) : NULL;

	setenv(SHM_VARIABLE, "0", 1);
	fabric_open(&quiet, plan);
	if (saved)
		setenv(SHM_VARIABLE, saved, 1);
	else
		unsetenv(SHM_VARIABLE);
	free(saved);
}

/* One thread drives both ends of this round trip, so each end progresses the other as it waits. */
static void meet_quiet_peer(size_t peer, fi_addr_t busy_address)
{
	struct name name;

	quiet.routes[peer] = (struct route){ fabric_add_endpoint(&quiet, &name), busy_address };
	busy->routes[QUIET_ROUTE] =
		(struct route){ busy->routes[0].endpoint, fabric_insert(busy, &name) };
	transfer_receive(&quiet, peer, SMALL, TAG_DATA);
	transfer_receive(busy, QUIET_ROUTE, SMALL, TAG_DATA);
	transfer_inject(busy, QUIET_ROUTE, SMALL, TAG_DATA);
	transfer_wait(&quiet, 1);
	transfer_inject(&quiet, peer, SMALL, TAG_DATA);
	transfer_wait(busy, 1);
}

static void connect_quiet_peers(struct side *side, size_t count, bool remote)
{
	const struct fabric_plan plan = { .provider = side->job->provider,
					  .address = side->address,
					  .routes = count,
					  .largest_message = SMALL,
					  .most_pending = WINDOW };
	void (*usual)(void) = side->fabric.while_waiting;
	fi_addr_t busy_address;
	double end;

	busy = &side->fabric;
	quiet = (struct fabric){ .stall_seconds = busy->stall_seconds,
				 .while_waiting = progress_busy };
	if (remote)
		open_without_shared_memory(&plan);
	else
		fabric_open(&quiet, &plan);
	busy_address = fabric_insert(&quiet, &side->own_name);
	busy->while_waiting = progress_quiet;
	for (size_t peer = 0; peer < count; peer++)
		meet_quiet_peer(peer, busy_address);
	busy->while_waiting = usual;
	for (end = now() + SETTLE_SECONDS; now() < end;) {
		progress_busy();
		progress_quiet();
	}
}

/*
 * Records three figures, from first on: the latency alone, that with the quiet peers, and their
 * ratio. Either those peers are remote and the other side is local, or the reverse.
 */
static void compare_latencies(struct side *side, size_t peers, bool remote, enum figure_id first)
{
	double alone = measure_latency(side), with_peers;

	transport_expect(&side->fabric, 0, remote);
	side_record(side, first, alone);
	if (peers)
		connect_quiet_peers(side, peers, remote);
	with_peers = measure_latency(side);
	if (peers)
		transport_expect(&side->fabric, QUIET_ROUTE, !remote);
	side_record(side, first + 1, with_peers);
	side_record(side, first + 2, with_peers / alone);
	if (peers)
		fabric_close(&quiet);
}

/* Both ends get a remote peer, as two ranks of a real job would have. */
void test_quiet_remote(struct side *side, uint64_t size)
{
	compare_latencies(side, 1, true, FIGURE_LOCAL_ALONE);
}

/* The serving side poses as remote by having shared memory off, so it can have no local peers. */
void test_quiet_local(struct side *side, uint64_t size)
{
	compare_latencies(side, side->measures ? QUIET_LOCAL_PEERS : 0, false, FIGURE_REMOTE_ALONE);
}
