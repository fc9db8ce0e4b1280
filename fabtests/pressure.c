/* More than fits: floods, deep queues of large sends, tiny queues and a huge message. */
#include <sys/mman.h>
#include <unistd.h>

#include "harness/script.h"

/* No power of two, so that an offset which wraps lands in the wrong place. */
#define TILE (61 * OWN_PART)
#define OWN_PART (64 * KIB)
#define TILES 1077

static void flood_stays_within_the_budget(void)
{
	/* A sender's window of 4 MiB is on its way when the budget runs out. */
	const size_t budget = scaled(64 * MIB, 256 * MIB, 256 * MIB), size = 4 * KIB;
	const unsigned count = 4 * budget / size;
	struct actor *sender, *receiver;
	size_t before, growth;

	if (budget != 256 * MIB)
		set_parameter("UNEXPECTED_BUDGET", "64M");
	start_pair(&sender, &receiver, NULL);
	exchange(sender, receiver, 1, size);
	before = usage_of(receiver->process).resident;
	post(sender, SEND, receiver, count, .size = size);
	await_unexpected(receiver, count);
	growth = usage_of(receiver->process).resident - before;
	note("%zu MiB sent, with a budget of %zu: the receiver grew by %zu", count * size / MIB,
	     budget / MIB, growth / MIB);
	check(counters(receiver).unexpected_bytes <= budget + budget / 4);
	/* Beside a small budget, buffers that are touched for the first time would dominate. */
	if (budget == 256 * MIB && !usage_is_distorted())
		check(growth <= budget + budget / 4);

	post(receiver, RECEIVE, sender, count, .size = size, .window = 256);
	finish_both(sender, receiver);
	check(actor_logged(receiver, PROVIDER_LINE) == 1);
	expect_drained(sender);
	expect_drained(receiver);
}

/* A hard limit on unexpected messages would deadlock here. */
static void receiver_waits_for_the_end_of_a_flood(void)
{
	const unsigned count = scaled(5000, 200000, 1000000);
	struct actor *sender, *receiver;

	set_parameter("UNEXPECTED_BUDGET", "64k");
	start_pair(&sender, &receiver, NULL);
	post(receiver, RECEIVE, sender, 1, .size = 8, .first = count + 1, .backwards = true);
	post(sender, SEND, receiver, count, .size = 8, .first = 1, .inject = true);
	post(sender, SEND, receiver, 1, .size = 8);
	finish_both(sender, receiver);
	post(receiver, RECEIVE, sender, count, .size = 8, .first = 1, .window = 256);
	finish(receiver);
	expect_drained(receiver);
}

/* A send that awaits its match may hold nothing that a later send needs. */
static void last_large_send_is_received_first(void)
{
	const unsigned count = scaled(300, 10000, 10000);
	const size_t size = over_sockets() ? 65 * KIB : 17 * KIB;
	const struct node_options options = { .queue_size = scaled(64, 0, 0) };
	struct actor *sender, *receiver;

	/* With the default limit, a lone message of this size would be sent whole. */
	set_parameter("EAGER_LIMIT", over_sockets() ? "64k" : "16k");
	start_pair(&sender, &receiver, &options);
	post(sender, SEND, receiver, count, .size = size);
	post(receiver, RECEIVE, sender, count, .size = size, .backwards = true, .window = 16);
	finish_both(sender, receiver);
	check(counters(sender).rendezvous_sent == count);
	expect_drained(sender);
}

/* Guards against credit that can only return once more credit has been granted. */
static void flood_each_other(const char *mode)
{
	const unsigned count = scaled(SIZE_COUNT, 5 * SIZE_COUNT, 50 * SIZE_COUNT);
	const unsigned middling = scaled(100, 1000, 10000);
	struct actor *pair[2];

	set_parameter("RECEIVE_MODE", mode);
	set_parameter("UNEXPECTED_BUDGET", "128k");
	start_pair(&pair[0], &pair[1], &(struct node_options){ .queue_size = 1 });
	for (unsigned i = 0; i < 2; i++) {
		post(pair[i], SEND, pair[!i], middling, .size = 15000);
		post(pair[i], SEND, pair[!i], count, .size = ALL_SIZES);
	}
	for (unsigned i = 0; i < 2; i++)
		await_unexpected(pair[i], middling + count);
	for (unsigned i = 0; i < 2; i++) {
		post(pair[i], RECEIVE, pair[!i], middling, .size = 15000);
		post(pair[i], RECEIVE, pair[!i], count, .size = ALL_SIZES);
	}
	finish_both(pair[0], pair[1]);
	expect_drained(pair[0]);
	expect_drained(pair[1]);
}

static void both_flood_with_shared_receives(void)
{
	flood_each_other("shared");
}

static void both_flood_with_link_receives(void)
{
	need_core();
	flood_each_other("link");
}

/*
 * Maps a huge buffer cheaply. Each tile starts with private pages, and the rest is shared by all.
 */
static char *map_tiles(void)
{
	char *memory = mmap(NULL, TILES * TILE, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	int shared = memfd_create("tile", 0);

	check(memory != MAP_FAILED);
	must_system(ftruncate(shared, TILE - OWN_PART));
	for (size_t i = 0; i < TILES; i++)
		check(mmap(memory + i * TILE + OWN_PART, TILE - OWN_PART, PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_FIXED | MAP_POPULATE, shared, 0) != MAP_FAILED);
	close(shared);
	return memory;
}

static void transfer_tiles(struct node *node, void *argument)
{
	struct batch *batch = argument;
	char *memory = batch->buffer = map_tiles();

	if (batch->kind == SEND) {
		for (uint32_t i = 0; i < TILES; i++)
			pattern_fill(memory + i * TILE, OWN_PART, pattern_of(0, i), 0);
		pattern_fill(memory + OWN_PART, TILE - OWN_PART, pattern_of(0, TILES), 0);
	}
	traffic_post(node, batch);
	traffic_finish(node);
	for (uint32_t i = 0; i < TILES; i++)
		pattern_check(memory + i * TILE, OWN_PART, pattern_of(0, i));
	pattern_check(memory + OWN_PART, TILE - OWN_PART, pattern_of(0, TILES));
}

/* With --full it is ordinary memory, which takes 8 GiB. */
static void message_beyond_4_gib(void)
{
	struct batch batch = { .count = 1, .size = TILES * TILE, .unchecked = scaled(1, 1, 0) };
	struct actor *pair[2];

	_Static_assert(TILES * TILE > 4 * GIB + TILE, "whole tiles lie beyond 4 GiB");
	if (scaled(true, false, false))
		skip("not with --quick");
	start_pair(&pair[0], &pair[1], &(struct node_options){ .waiting = BY_SREAD });
	for (unsigned i = 0; i < 2; i++) {
		batch.kind = i ? RECEIVE : SEND;
		batch.rank = pair[!i]->rank;
		if (batch.unchecked)
			actor_order(pair[i], transfer_tiles, &batch, sizeof(batch));
		else
			post_batch(pair[i], &batch);
	}
	finish_both(pair[0], pair[1]);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(flood_stays_within_the_budget),
		CASE(receiver_waits_for_the_end_of_a_flood),
		CASE(last_large_send_is_received_first),
		CASE(both_flood_with_shared_receives),
		CASE(both_flood_with_link_receives),
		CASE(message_beyond_4_gib),
	};

	return suite_main(argc, argv, cases, COUNT_OF(cases), 1);
}
