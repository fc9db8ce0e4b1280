/* What peers cost once they have had real traffic and have then gone idle. */
#include "system.h"
#include "tests.h"
#include "transport.h"

enum {
	BATCHES = 8,
	POLLS_BETWEEN_CLOCKS = 256
};

/* Time for a provider to notice that a peer is idle, and to give its buffers back. */
#define IDLE_SECONDS 4.5

/* Sent to each peer and by it: enough to fill any small ring, and to use every protocol. */
static const struct {
	size_t size, count;
} traffic[] = {
	{ SMALL, WINDOW },
	{ 4 << 10, WINDOW },
	{ 64 << 10, 4 },
	{ IDLE_TEST_LARGEST, 1 },
};

/* The serving side listens until its turn, so that the measuring side's pauses are no stall. */
static void exchange_traffic(struct side *side, size_t route)
{
	struct fabric *fabric = &side->fabric;

	if (side->measures)
		side_tell(side, route / GROUP_PEERS, 0);
	else
		side_listen(side, 0);
	side_open_route(side, route);
	for (size_t kind = 0; kind < COUNT_OF(traffic); kind++) {
		for (size_t i = 0; i < traffic[kind].count; i++)
			transfer_receive(fabric, route, traffic[kind].size, TAG_DATA);
		for (size_t i = 0; i < traffic[kind].count; i++)
			transfer_send(fabric, route, traffic[kind].size, TAG_DATA);
		transfer_wait(fabric, traffic[kind].count);
	}
}

/* Polls for that long, and returns the seconds for one poll. */
static double poll_for(struct side *side, double seconds)
{
	double start = now(), took;
	uint64_t polls = 0;

	do {
		for (int i = 0; i < POLLS_BETWEEN_CLOCKS; i++)
			transfer_progress(&side->fabric);
		polls += POLLS_BETWEEN_CLOCKS;
		took = now() - start;
	} while (took < seconds);
	return took / (double)polls;
}

/* Not by side_measure, which would wake the serving sides for each batch. */
static double measure_idle_poll(struct side *side)
{
	double samples[BATCHES];

	if (!side->measures)
		return 1;
	poll_for(side, IDLE_SECONDS);
	for (size_t i = 0; i < BATCHES; i++)
		samples[i] = poll_for(side, (double)side->job->time_ms / 1000 / BATCHES);
	return median(samples, BATCHES);
}

/* The first peer pays for what a provider sets up once. */
void test_idle(struct side *side, uint64_t peers)
{
	double with_one, with_all, memory;

	exchange_traffic(side, 0);
	with_one = measure_idle_poll(side);
	memory = (double)resident_memory();
	for (size_t route = 1; route < side->route_count; route++)
		exchange_traffic(side, route);
	with_all = measure_idle_poll(side);
	memory = (double)resident_memory() - memory;
	for (size_t route = 0; side->measures && route < side->route_count; route++)
		transport_expect(&side->fabric, route, true);
	side_record(side, FIGURE_POLL_ONE, with_one);
	side_record(side, FIGURE_POLL_ALL, with_all);
	side_record(side, FIGURE_POLL_SLOWDOWN, with_all / with_one);
	side_record(side, FIGURE_USED_PEER, memory / (double)(peers - 1));
}
