/* What peers cost: the first contact, memory, and the effect of their number on everything else. */
#include <stdlib.h>

#include "system.h"
#include "tests.h"

/* Long enough for lazy acknowledgements to pass, after which a peer is idle. */
#define SETTLE_SECONDS 0.05

static void answer(struct side *side, size_t route)
{
	transfer_receive(&side->fabric, route, SMALL, TAG_DATA);
	transfer_wait(&side->fabric, 1);
	transfer_inject(&side->fabric, route, SMALL, TAG_DATA);
	transfer_wait(&side->fabric, 0);
}

/* Wakes the route's group when its turn comes. */
static void reach_group(struct side *side, size_t route)
{
	if (route % GROUP_PEERS)
		return;
	if (side->measures)
		side_tell(side, route / GROUP_PEERS, 0);
	else
		side_listen(side, 0);
	side_await_server(side, route / GROUP_PEERS);
}

/* Returns the seconds from having only a peer's name to having its answer. */
static double meet(struct side *side, size_t route)
{
	double start;

	reach_group(side, route);
	start = now();
	side_open_route(side, route);
	if (!side->measures) {
		answer(side, route);
		return 0;
	}
	transfer_receive(&side->fabric, route, SMALL, TAG_DATA);
	transfer_inject(&side->fabric, route, SMALL, TAG_DATA);
	transfer_wait(&side->fabric, 1);
	return now() - start;
}

/* The receives are posted beforehand, since some providers build their pools at the first. */
void test_first(struct side *side, uint64_t size)
{
	struct fabric *fabric = &side->fabric;
	double start;

	transfer_receive(fabric, 0, size, TAG_DATA);
	side_await_server(side, 0);
	start = now();
	if (!side->measures)
		transfer_wait(fabric, 1);
	transfer_inject(fabric, 0, size, TAG_DATA);
	transfer_wait(fabric, side->measures ? 1 : 0);
	side_record(side, FIGURE_FIRST, now() - start);
}

static double settled_memory(struct side *side)
{
	double end = now() + SETTLE_SECONDS;

	while (side->measures && now() < end)
		transfer_progress(&side->fabric);
	return (double)resident_memory();
}

/* The first quarter of the peers pay for what a provider sets up once. */
void test_memory(struct side *side, uint64_t peers)
{
	size_t early = (peers + 3) / 4;
	double before = 0, after;

	for (size_t route = 0; route < side->route_count; route++) {
		if (route == early)
			before = settled_memory(side);
		meet(side, route);
	}
	after = settled_memory(side);
	side_record(side, FIGURE_RESIDENT, after);
	side_record(side, FIGURE_IDLE_PEER, (after - before) / (double)(peers - early));
}

/*
 * Returns the time in the calls that post a receive, send, and yield the answer. The calls that
 * find nothing are left out: their number depends on the peers, who share one processor.
 */
static double time_own_calls(struct side *side, size_t route)
{
	struct fabric *fabric = &side->fabric;
	struct patience patience = { 0 };
	double start = now(), seconds;

	transfer_receive(fabric, route, SMALL, TAG_DATA);
	transfer_inject(fabric, route, SMALL, TAG_DATA);
	seconds = now() - start;
	do {
		start = now();
		transfer_poll(fabric, &patience);
	} while (!fabric->unclaimed_receives);
	seconds += now() - start;
	transfer_wait(fabric, 1);
	return seconds;
}

static double visit_all(struct side *side, uint64_t count)
{
	double seconds = 0;

	while (count--) {
		for (size_t route = 0; route < side->route_count; route++) {
			reach_group(side, route);
			if (side->measures)
				seconds += time_own_calls(side, route);
			else
				answer(side, route);
		}
	}
	return seconds / (double)side->route_count;
}

static double progress_idly(struct side *side, uint64_t count)
{
	double start = now();

	while (side->measures && count--)
		transfer_progress(&side->fabric);
	return now() - start;
}

void test_scale(struct side *side, uint64_t peers)
{
	double *meetings = calloc(side->route_count, sizeof(*meetings));
	size_t earlier = side->route_count / 2;
	double before = settled_memory(side);

	if (!meetings)
		give_up(OUTCOME_FAILED, "out of memory");
	for (size_t route = 0; route < side->route_count; route++)
		meetings[route] = meet(side, route);
	side_record(side, FIGURE_SCALE_NEW_PEER,
		    median(meetings + earlier, side->route_count - earlier));
	free(meetings);
	side_record(side, FIGURE_SCALE_MESSAGE, side_measure(side, visit_all));
	side_record(side, FIGURE_SCALE_MEMORY, settled_memory(side) - before);
	side_record(side, FIGURE_SCALE_PROGRESS, side_measure(side, progress_idly));
}
