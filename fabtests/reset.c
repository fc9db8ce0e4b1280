/* A connection that breaks between two live endpoints is invisible to both. */
#include "harness/breaker.h"
#include "harness/script.h"

#define MESSAGES 6
#define FETCHES 4

struct round {
	unsigned number, peer;
	unsigned resets;       /* the most to make; on return, those that found a connection */
	unsigned local_resets; /* on return, those of them that broke a local link */
	bool receives_first;
};

static bool has_noticed(const struct fi_weft_counters *before, const struct fi_weft_counters *after)
{
	/*
	 * A local link that ends before its first packet has come looks like a dialer that falls
	 * back to the core, so its acceptor counts no break. It only loses the connection.
	 */
	return after->breaks > before->breaks ||
	       (before->shm_connections &&
		(!after->connections ||
		 after->dials + after->accepts > before->dials + before->accepts));
}

/* A connection is reset only while the provider counts it as established, and only once. */
static void disturb(struct node *node, struct round *round, unsigned *done)
{
	struct fi_weft_counters before = node_counters(node, round->peer), after = before;

	if (*done == round->resets || !before.connections || random_fraction() > 0.3 ||
	    !break_connections())
		return;
	for (double limit = now() + WAIT_SECONDS; !has_noticed(&before, &after);) {
		require(now() < limit, "the reset went unnoticed");
		traffic_poll(node);
		after = node_counters(node, round->peer);
	}
	if (after.breaks > before.breaks) {
		++*done;
		round->local_resets += before.shm_connections;
	}
}

/* Odd rounds read back what the round before wrote. */
static void play_round(struct node *node, void *argument)
{
	struct round *round = argument;
	struct batch batches[] = {
		{ .kind = RECEIVE, .count = MESSAGES },
		{ .kind = SEND,
		  .count = MESSAGES,
		  .flags = round->number % 3 ? 0 : FI_DELIVERY_COMPLETE },
		{ .kind = FETCH_ADD, .count = FETCHES },
		{ .kind = round->number % 2 ? READ : WRITE,
		  .count = WINDOW_SLOTS,
		  .flags = FI_DELIVERY_COMPLETE },
	};
	double limit = now() + WAIT_SECONDS;
	unsigned done = 0;

	for (size_t i = 0; i < COUNT_OF(batches); i++) {
		struct batch *batch = &batches[(i + !round->receives_first) % COUNT_OF(batches)];

		batch->rank = round->peer;
		batch->size = ALL_SIZES;
		if (batch->kind == READ)
			batch->flags = 0;
		traffic_post(node, batch);
		disturb(node, round, &done);
	}
	while (traffic_statistics(node).pending && !traffic_statistics(node).error &&
	       now() < limit) {
		disturb(node, round, &done);
		traffic_poll(node);
	}
	traffic_finish(node);
	round->resets = done;
}

static void check_totals(struct actor *actor, unsigned rounds, unsigned resets)
{
	struct fi_weft_counters totals;

	eventually(watch(actor, 0).remote_writes == (rounds + 1) / 2 * WINDOW_SLOTS);
	expect_drained(actor);
	totals = counters(actor);
	check(totals.breaks >= resets);
	check(totals.replays > 0);
	check(totals.failures == 0);
	check(totals.atomics_served == (uint64_t)rounds * FETCHES);
	check(watch(actor, 0).error == 0);
}

static void survive_resets(const char *mode)
{
	const unsigned wanted = scaled(over_sockets() ? 100 : 10, 1000, 20000);
	unsigned resets[2] = { 0 }, local_resets = 0, rounds = 0;
	struct actor *pair[2];

	allow_core_traffic();
	set_parameter("RECEIVE_MODE", mode);
	start_pair(&pair[0], &pair[1], &(struct node_options){ .window = true });
	for (; resets[0] < wanted / 2 || resets[1] < wanted / 2; rounds++) {
		unsigned culprit = resets[1] < resets[0];
		struct round round = { .number = rounds };

		require(rounds < 10 * wanted, "the resets find no connection");
		for (unsigned i = 0; i < 2; i++) {
			round.peer = pair[!i]->rank;
			round.resets = i == culprit ? 1 + (unsigned)(random_fraction() * 6) : 0;
			round.receives_first = random_fraction() < 0.5;
			actor_order(pair[i], play_round, &round, sizeof(round));
		}
		for (unsigned i = 0; i < 2; i++) {
			actor_collect(pair[i], &round, sizeof(round));
			resets[i] += round.resets;
			local_resets += round.local_resets;
		}
	}
	note("%u resets broke a local link", local_resets);
	check(shared_memory_is_on() ? local_resets > wanted * 9 / 10 : local_resets == 0);
	for (unsigned i = 0; i < 2; i++) {
		check_totals(pair[i], rounds, resets[i]);
		note("rank %u reset %u connections in %u rounds, saw %lu break, replayed %lu "
		     "packets",
		     i, resets[i], rounds, (unsigned long)counters(pair[i]).breaks,
		     (unsigned long)counters(pair[i]).replays);
	}
}

static void resets_with_shared_receives(void)
{
	survive_resets("shared");
}

static void resets_with_link_receives(void)
{
	need_core();
	survive_resets("link");
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(resets_with_shared_receives),
		CASE(resets_with_link_receives),
	};

	return suite_main(argc, argv, cases, COUNT_OF(cases), 2);
}
