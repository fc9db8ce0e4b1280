/*
 * A relay between two tcp endpoints flips bits. With FI_OFI_WEFT_CHECKSUM on either side, all
 * traffic completes, and the harness finds every byte, tag, length and CQ data right.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include <rdma/fi_rma.h>

#include "harness/relay.h"
#include "harness/script.h"

#define FETCHES 8
#define WRONG_BYTE "is not of pattern"

enum asker {
	NOBODY,
	DIALER,
	LISTENER,
	BOTH,
};

struct work {
	unsigned peer, rounds;
};

static const struct relay_plan everywhere = {
	.permille = { [IN_HELLO] = 200, [IN_HEADER] = 15, [IN_PAYLOAD] = 15, [IN_READ] = 40 }
};

static struct actor *pair[2];

static void start(enum asker asker, const struct relay_plan *plan)
{
	need_core();
	need_sockets();
	for (unsigned i = 0; i < 2; i++) {
		set_parameter("CHECKSUM", asker & 1 << i ? "1" : NULL);
		pair[i] = start_node(&(struct node_options){ .window = true });
	}
	relay_start(pair, plan);
}

/* Messages of every size, atomics, and writes with CQ data that are then read back. */
static void play(struct node *node, void *argument)
{
	const struct work *work = argument;
	struct batch batches[] = {
		{ .kind = RECEIVE, .count = SIZE_COUNT },
		{ .kind = SEND, .count = SIZE_COUNT },
		{ .kind = FETCH_ADD, .count = FETCHES },
		{ .kind = WRITE, .count = WINDOW_SLOTS, .flags = FI_DELIVERY_COMPLETE },
		{ .kind = READ, .count = WINDOW_SLOTS },
	};

	for (unsigned round = 0; round < work->rounds; round++) {
		for (struct batch *batch = batches; batch < batches + COUNT_OF(batches); batch++) {
			if (batch->kind == READ)
				traffic_finish(node);
			batch->rank = work->peer;
			batch->size = ALL_SIZES;
			traffic_post(node, batch);
		}
		traffic_finish(node);
	}
}

static void order_rounds(unsigned rounds)
{
	for (unsigned i = 0; i < 2; i++)
		actor_order(pair[i], play, &(struct work){ pair[!i]->rank, rounds },
			    sizeof(struct work));
}

/* The first actor dials. Returns what the relay has flipped. */
static struct relay_tally survive(unsigned rounds)
{
	struct relay_tally tally;

	post(pair[0], FETCH_ADD, pair[1], 1);
	finish(pair[0]);
	actor_await(pair[0]);
	order_rounds(rounds);
	finish_both(pair[0], pair[1]);
	tally = relay_calm();
	for (unsigned i = 0; i < 2; i++) {
		struct fi_weft_counters totals;

		eventually(watch(pair[i], 0).remote_writes == rounds * WINDOW_SLOTS);
		expect_drained(pair[i]);
		totals = counters(pair[i]);
		check_equal(totals.failures, 0);
		check_equal(totals.atomics_served, rounds * FETCHES + i);
	}
	return tally;
}

static void survive_flips_everywhere(enum asker asker)
{
	struct relay_tally tally;

	start(asker, &everywhere);
	tally = survive((unsigned)scaled(6, 6, 200));
	for (unsigned i = 0; i < 2; i++) {
		const unsigned *flips = tally.flips[!i];
		uint64_t found = counters(pair[i]).checksum_mismatches;

		note("rank %u was sent flips in %u hellos, %u headers, %u payloads and %u reads, "
		     "and found %lu",
		     i, flips[IN_HELLO], flips[IN_HEADER], flips[IN_PAYLOAD], flips[IN_READ],
		     (unsigned long)found);
		/* A link is closed at its first mismatch, so later flips on it go uncounted. */
		check(found && found <= flips[IN_HELLO] + flips[IN_HEADER] + flips[IN_PAYLOAD] +
						flips[IN_READ]);
		check_equal(rail_counters(pair[i], 0).checksum_mismatches, found);
		check(peer_counters(pair[i], pair[!i]).checksum_mismatches);
		check(actor_logged(pair[i], "checksum mismatch on rail lo: data from 127\\."));
	}
	for (unsigned target = IN_HELLO; target <= IN_READ; target++)
		check(tally.flips[0][target] + tally.flips[1][target]);
}

static void dialer_asks_for_checksums(void)
{
	survive_flips_everywhere(DIALER);
}

static void listener_asks_for_checksums(void)
{
	set_parameter("RECEIVE_MODE", "link");
	survive_flips_everywhere(LISTENER);
}

static void both_ask_for_checksums(void)
{
	survive_flips_everywhere(BOTH);
}

static void log_and_die(const char *message)
{
	fprintf(stderr, "%s\n", message);
	raise(SIGKILL);
}

/* Shows that the cases above can fail. Only data is hit, since a header may break anything. */
static void without_checksums_wrong_bytes_succeed(void)
{
	const struct relay_plan data = { .permille[IN_READ] = everywhere.permille[IN_READ] };

	need_core();
	need_sockets();
	failure_handler = log_and_die;
	start(NOBODY, &data);
	failure_handler = NULL;
	order_rounds(1000);
	eventually(actor_logged(pair[0], WRONG_BYTE) + actor_logged(pair[1], WRONG_BYTE));
	actor_kill(pair[0]);
	actor_kill(pair[1]);
}

static void survive_flips_in(enum relay_target target, const struct relay_plan *plan)
{
	struct relay_tally tally;

	start(BOTH, plan);
	tally = survive((unsigned)scaled(3, 3, 100));
	note("%u flips", tally.flips[0][target] + tally.flips[1][target]);
	check(tally.flips[0][target] + tally.flips[1][target]);
}

/* With a wrong address the core may read other bytes of the same buffer, and report success. */
static void read_requests_are_hit(void)
{
	survive_flips_in(IN_READ_REQUEST, &(struct relay_plan){ .permille[IN_READ_REQUEST] = 200 });
}

/*
 * Runs only on request, and sometimes fails: a few bits of its own header crash the tcp core, in
 * libfabric 1.17 and 2.6. A wrong length makes it wait for bytes, until the link times out.
 */
static void core_headers_are_hit(void)
{
	random_seed((uint64_t)(now() * 1e6));
	set_parameter("SILENCE_TIMEOUT", "30s");
	survive_flips_in(IN_CORE_HEADER,
			 &(struct relay_plan){ .permille[IN_CORE_HEADER] = 10, .limit = 10 });
}

static void nothing_arrives_intact(void)
{
	struct statistics stats;

	set_parameter("SILENCE_TIMEOUT", "2s");
	start(LISTENER, &(struct relay_plan){ .permille[IN_HEADER] = 1000 });
	post(pair[0], SEND, pair[1], 1, .size = 8, .flags = FI_DELIVERY_COMPLETE);
	stats = settle(pair[0]);
	check(stats.failed == 1 && stats.error == FI_ECRC);
	check_equal(FI_WEFT_CAUSE(stats.prov_errno), FI_WEFT_CORRUPT);
	check(actor_logged(pair[0], "gave up on peer .*: data arrives damaged"));
	check_equal(counters(pair[1]).eager_received, 0);
}

/* Keeps changing the first slot of the window, until the peer's accesses have been served. */
static void scribble(struct node *node, void *accesses)
{
	double limit = now() + WAIT_SECONDS;

	while (node_counters(node, ANY_RANK).rma_served < *(unsigned *)accesses) {
		require(now() < limit, "the accesses never end");
		for (size_t at = 0; at < LARGEST_SIZE; at += 64 * KIB)
			node->window[WINDOW_SLOT(0) + at]++;
		traffic_poll(node);
	}
}

static void access_slot(struct node *node, void *argument)
{
	const struct work *work = argument;
	char *buffer = allocate(LARGEST_SIZE);
	double limit = now() + WAIT_SECONDS;
	struct fi_cq_tagged_entry entry;

	for (unsigned i = 0; i < work->rounds; i++) {
		fi_addr_t peer = node->peers[work->peer];
		ssize_t count;

		must(i % 2 ? fi_read(node->ep, buffer, LARGEST_SIZE, NULL, peer, WINDOW_SLOT(0),
				     WINDOW_KEY, buffer)
			   : fi_write(node->ep, buffer, LARGEST_SIZE, NULL, peer, WINDOW_SLOT(0),
				      WINDOW_KEY, buffer));
		for (; (count = fi_cq_read(node->cq, &entry, 1)) == -FI_EAGAIN; nap(0.0001))
			require(now() < limit, "access %u never ends", i);
		check_equal(count, 1);
	}
	free(buffer);
}

static void changing_region_blames_no_rail(void)
{
	unsigned accesses = 10;

	start(BOTH, &(struct relay_plan){ 0 });
	actor_order(pair[1], scribble, &accesses, sizeof(accesses));
	actor_order(pair[0], access_slot, &(struct work){ pair[1]->rank, accesses },
		    sizeof(struct work));
	for (unsigned i = 0; i < 2; i++) {
		struct fi_weft_counters totals = counters(pair[i]);

		check_equal(totals.checked_connections, 1);
		check_equal(totals.checksum_mismatches + totals.breaks, 0);
	}
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(nothing_arrives_intact),
		CASE(dialer_asks_for_checksums),
		CASE(listener_asks_for_checksums),
		CASE(both_ask_for_checksums),
		CASE(without_checksums_wrong_bytes_succeed),
		CASE(changing_region_blames_no_rail),
		CASE(read_requests_are_hit),
		{ .name = "core_headers_are_hit",
		  .run = core_headers_are_hit,
		  .is_optional = true },
	};

	return suite_main(argc, argv, cases, COUNT_OF(cases), 2);
}
