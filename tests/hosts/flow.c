/* SPDX-License-Identifier: BSD-2-Clause */
#include "flow.h"

#include <inttypes.h>
#include <stdatomic.h>

#include "harness/breaker.h"

#define MESSAGES 3
#define FETCHES 2
/* Each round after one that writes reads the same slots back. */
#define WRITES 2
/* Of all connections, by one side in one round. */
#define MOST_RESETS 4

struct part {
	struct flow_plan plan;
	unsigned side, peer;
	union address address;
};

/* What the case and its two actors share. */
static struct board {
	union address names[2][FLOW_STREAM_LIMIT];
	struct flow_reading readings[2];
	atomic_bool is_asked_to_end;
	/* The first side sets it before the last round, so the second knows it after that round. */
	_Atomic uint64_t total_rounds;
} * board;

static struct actor *actors[2];

/* Ranks alternate between the two sides. */
static unsigned stream_rank(unsigned first_rank, unsigned stream)
{
	return first_rank + 2 * stream;
}

static void open_streams(struct node *first, void *argument)
{
	const struct part *part = argument;
	union address address = part->address;

	for (unsigned stream = 1; stream < part->plan.streams; stream++) {
		address_set_port(&address, address_port(&part->address) + stream);
		board->names[part->side][stream] = node_name(
			node_add_sibling(first, stream_rank(first->rank, stream), &address));
	}
}

static void post_round(struct node *node, const struct part *part, uint64_t round)
{
	const struct flow_plan *plan = &part->plan;
	struct batch batches[] = {
		{ .kind = RECEIVE, .count = MESSAGES },
		{ .kind = SEND, .count = MESSAGES, .flags = round % 3 ? 0 : FI_DELIVERY_COMPLETE },
		{ .kind = FETCH_ADD, .count = FETCHES },
		{ .kind = round % 2 ? READ : WRITE, .count = WRITES },
	};
	/* Both sides, and a write and the read that checks it, must agree on the size. */
	uint64_t chance = random_hash(round / 2 * FLOW_STREAM_LIMIT + node->place);
	/* In some rounds the receives come last, so that the messages are unexpected. */
	size_t start = random_below(2);

	for (size_t i = 0; i < COUNT_OF(batches); i++) {
		struct batch *batch = &batches[(start + i) % COUNT_OF(batches)];

		batch->rank = stream_rank(part->peer, node->place);
		batch->size = plan->size_of ? plan->size_of(chance) : plan->size;
		traffic_post(node, batch);
	}
}

/* Whether some stream has noticed a further break, and most have a connection again. */
static bool is_connected_again(const struct node *first, uint64_t *breaks)
{
	uint64_t sum = 0, connected = 0, streams = 0;

	for (const struct node *node = first; node; node = node->sibling, streams++) {
		struct fi_weft_counters totals = node_counters(node, ANY_RANK);

		sum += totals.breaks;
		connected += totals.connections > 0;
	}
	if (sum == *breaks || 4 * connected < 3 * streams)
		return false;
	*breaks = sum;
	return true;
}

/* Each reset but the first comes as soon as it can, and so meets handshakes and replays. */
static void reset_repeatedly(struct node *first, uint64_t breaks, double limit)
{
	for (uint64_t polls = random_below(4); polls; polls--)
		traffic_poll_siblings(first);
	for (unsigned resets = 1; break_connections(), resets < MOST_RESETS; resets++) {
		do {
			if (!traffic_poll_siblings(first) || now() > limit)
				return;
		} while (!is_connected_again(first, &breaks));
	}
}

static void play_round(struct node *first, const struct part *part, uint64_t round)
{
	double limit = now() + WAIT_SECONDS - 10;

	for (struct node *node = first; node; node = node->sibling)
		post_round(node, part, round);
	/* The sides take turns, and now and then both reset. */
	if (part->plan.resets && (round % 2 == part->side || random_permille(125)))
		reset_repeatedly(first, board->readings[part->side].breaks, limit);
	if (!first->sibling)
		traffic_finish(first);
	while (first->sibling && traffic_poll_siblings(first))
		require(now() < limit, "round %" PRIu64 " never ends", round);
}

static void add_rail(struct fi_weft_rail_counters *sum, struct fi_weft_rail_counters rail)
{
	rail.sent_bytes += sum->sent_bytes;
	rail.received_bytes += sum->received_bytes;
	rail.failures += sum->failures;
	rail.recoveries += sum->recoveries;
	rail.connections += sum->connections;
	*sum = rail;
}

static struct flow_reading take_reading(const struct node *first, uint64_t rounds)
{
	struct flow_reading reading = { .rounds = rounds };

	for (const struct node *node = first; node; node = node->sibling) {
		struct fi_weft_counters totals = node_counters(node, ANY_RANK);
		struct fi_weft_rail_counters rail;

		check_equal(totals.failures, 0);
		reading.breaks += totals.breaks;
		reading.failovers += totals.failovers;
		reading.replays += totals.replays;
		reading.striped_bytes += totals.striped_bytes;
		for (size_t i = 0; i < FLOW_RAILS && read_rail_counters(node->ep, i, &rail); i++)
			add_rail(&reading.rails[i], rail);
	}
	return reading;
}

static void play(struct node *first, void *argument)
{
	const struct part *part = argument;

	for (struct node *node = first->sibling; node; node = node->sibling)
		node_insert(node, stream_rank(part->peer, node->place),
			    &board->names[!part->side][node->place], 0);
	for (uint64_t round = 0; !round || round != board->total_rounds; round++) {
		if (part->side == 0 && round % 2 && board->is_asked_to_end)
			board->total_rounds = round + 1;
		play_round(first, part, round);
		board->readings[part->side] = take_reading(first, round + 1);
		if (part->plan.pause)
			nap(part->plan.pause);
	}
}

static void check_totals(struct node *first, void *unused)
{
	const uint64_t writes = board->total_rounds / 2 * WRITES;

	for (struct node *node = first; node; node = node->sibling) {
		during("stream %u", node->place);
		eventually(!traffic_poll_siblings(first) &&
			   traffic_statistics(node).remote_writes >= writes);
		check_equal(traffic_statistics(node).remote_writes, writes);
		check_equal(*(uint64_t *)node->window, board->total_rounds * FETCHES);
		check_equal(node_counters(node, ANY_RANK).unexpected_depth, 0);
	}
	during("%s", "");
}

void flow_prepare(void)
{
	board = allocate_shared(sizeof(*board));
}

void flow_start(struct actor *first, struct actor *second, const struct flow_plan *plan)
{
	struct part parts[2];

	check(board && plan->streams <= FLOW_STREAM_LIMIT);
	actors[0] = first;
	actors[1] = second;
	for (unsigned side = 0; side < 2; side++) {
		parts[side] =
			(struct part){ *plan, side, actors[!side]->rank, actors[side]->address };
		actor_run(actors[side], open_streams, &parts[side], sizeof(*parts));
	}
	for (unsigned side = 0; side < 2; side++)
		actor_order(actors[side], play, &parts[side], sizeof(*parts));
	flow_await_rounds(1);
}

struct flow_reading flow_read(unsigned side)
{
	for (unsigned i = 0; i < 2 && !board->is_asked_to_end; i++)
		require(!actor_is_idle(actors[i]), "rank %u has left the flow", actors[i]->rank);
	return board->readings[side];
}

void flow_await_rounds(unsigned count)
{
	for (uint64_t goal = flow_read(0).rounds + count + 2, side = 0; side < 2; side++)
		eventually(flow_read(side).rounds >= goal);
}

void flow_finish(void)
{
	board->is_asked_to_end = true;
	for (unsigned side = 0; side < 2; side++)
		actor_await(actors[side]);
	for (unsigned side = 0; side < 2; side++) {
		actor_run(actors[side], check_totals, NULL, 0);
		expect_drained(actors[side]);
	}
}
