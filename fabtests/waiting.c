/* Blocking waits miss no wake-up and cost nothing while idle; progress needs no call. */
#include <stdlib.h>

#include "harness/script.h"

#define IDLE_SECONDS 2.0
#define IDLE_SHARE 0.01

static void bounce(struct node *node, void *argument)
{
	struct batch *batch = argument;
	unsigned count = batch->count;

	batch->count = 1;
	for (unsigned i = 0; i < 2 * count; i++) {
		batch->kind = (i + node->rank) % 2 ? RECEIVE : SEND;
		/* So that messages come before, while and after the other side falls asleep. */
		if (random_fraction() < 0.2)
			nap(random_fraction() * 0.0005);
		traffic_post(node, batch);
		traffic_finish(node);
	}
}

static void ping_pong(struct actor **pair, unsigned count, size_t size)
{
	for (unsigned i = 0; i < 2; i++) {
		struct batch batch = { .rank = pair[!i]->rank, .count = count, .size = size };

		actor_order(pair[i], bounce, &batch, sizeof(batch));
	}
	finish_both(pair[0], pair[1]);
}

static double processor_share(const struct actor *actor)
{
	double before = usage_of(actor->process).processor;

	nap(IDLE_SECONDS);
	return (usage_of(actor->process).processor - before) / IDLE_SECONDS;
}

/* Guards against a wake-up signal that stays set after the first message. */
static void measure_idle_wait(struct actor *sleeper, struct actor *waker)
{
	/*
	 * A guest's process is sometimes charged for time that the host took, so try again there.
	 */
	unsigned attempts = getenv("WEFT_LAB_NODE") ? 5 : 1;
	double share = 1;

	expect_drained(sleeper);
	expect_drained(waker);
	post(sleeper, RECEIVE, waker, 1, .size = 8);
	finish(sleeper);
	nap(0.2);
	for (; attempts && share >= IDLE_SHARE; attempts--) {
		share = processor_share(sleeper);
		note("an idle wait took %.3f%% of a core", 100 * share);
	}
	check(share < IDLE_SHARE);
	post(waker, SEND, sleeper, 1, .size = 8);
	finish_both(sleeper, waker);
}

static void wake_for_an_error(struct actor *sleeper, struct actor *victim)
{
	post(sleeper, SEND, victim, 1, .size = LARGE);
	await_unexpected(victim, 1);
	actor_kill(victim);
	expect_failures(sleeper, victim, 1, FI_ECONNREFUSED);
}

static void wait_only_by(enum waiting waiting)
{
	const struct node_options options = { .waiting = waiting };
	struct actor *pair[2];

	set_parameter("DIAL_TIMEOUT", "1s");
	start_pair(&pair[0], &pair[1], &options);
	for (size_t contact = 0; contact < scaled(2, 20, 500); contact++) {
		ping_pong(pair, 1, contact % 2 ? LARGE : 8);
		for (unsigned i = 0; i < 2; i++)
			open_endpoint(pair[i], &options);
		introduce(pair[0], pair[1]);
		finish_both(pair[0], pair[1]);
	}
	ping_pong(pair, scaled(1, 2, 20) * SIZE_COUNT, ALL_SIZES);
	ping_pong(pair, scaled(50, 1000, 50000), 8);
	measure_idle_wait(pair[0], pair[1]);
	wake_for_an_error(pair[0], pair[1]);
}

static void by_sread(void)
{
	wait_only_by(BY_SREAD);
}

static void by_trywait_and_poll(void)
{
	wait_only_by(BY_DESCRIPTOR);
}

static void by_counter(void)
{
	wait_only_by(BY_COUNTER);
}

/* One side posts and then sleeps; the other's operations can only end if it works meanwhile. */
static void automatic_progress_needs_no_call(void)
{
	const struct node_options options = { .automatic_progress = true, .window = true };
	struct actor *sleeper, *worker;

	start_pair(&sleeper, &worker, &options);
	post(sleeper, SEND, worker, SIZE_COUNT, .size = ALL_SIZES);
	post(sleeper, RECEIVE, worker, SIZE_COUNT, .size = ALL_SIZES);
	actor_await(sleeper);
	post(worker, RECEIVE, sleeper, SIZE_COUNT, .size = ALL_SIZES);
	post(worker, SEND, sleeper, SIZE_COUNT, .size = ALL_SIZES, .flags = FI_DELIVERY_COMPLETE);
	post(worker, WRITE, sleeper, WINDOW_SLOTS, .size = LARGE, .flags = FI_DELIVERY_COMPLETE);
	post(worker, FETCH_ADD, sleeper, 10);
	finish(worker);
	post(worker, READ, sleeper, WINDOW_SLOTS, .size = LARGE);
	finish(worker);
	actor_await(worker);
	finish(sleeper);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(by_sread),
		CASE(by_trywait_and_poll),
		CASE(by_counter),
		CASE(automatic_progress_needs_no_call),
	};

	return suite_main(argc, argv, cases, COUNT_OF(cases), 4);
}
