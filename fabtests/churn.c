/* Clients come and go, half of them killed in mid-transfer, and the server does not grow. */
#include <malloc.h>
#include <signal.h>

#include "harness/script.h"

#define WAVE_LIMIT 500
#define AT_ONCE 4

/* A killed client leaves a small message and some large ones, more or less delivered. */
static struct actor *start_client(struct actor *server, bool killed)
{
	struct actor *client = actor_start();

	open_endpoint(client, &(struct node_options){ .waiting = BY_SREAD });
	make_known(client, server);
	post(client, SEND, server, 1, .size = 100, .flags = FI_DELIVERY_COMPLETE);
	finish(client);
	post(client, SEND, server, 2, .size = LARGE);
	if (killed)
		die(client);
	else
		finish(client);
	return client;
}

/* Receives every message that has arrived. The senders are not in the address vector. */
static void serve(struct node *node, void *unused)
{
	struct batch batch = { .kind = RECEIVE, .rank = ANY_RANK, .size = LARGE };

	while (traffic_wait(node, 0.0002))
		continue;
	batch.count = node_counters(node, ANY_RANK).unexpected_depth;
	traffic_post(node, &batch);
}

static void see_off(struct actor *server, struct actor *client, bool killed)
{
	double limit = now() + WAIT_SECONDS;

	while (!actor_is_idle(client)) {
		require(now() < limit, "a client is stuck");
		actor_run(server, serve, NULL, 0);
	}
	if (killed)
		actor_reap(client, SIGKILL);
	else
		actor_dismiss(client);
}

static struct fi_weft_counters serve_and_count(struct actor *server)
{
	actor_order(server, serve, NULL, 0);
	return counters(server);
}

/* The clients' ports stay reserved for as long as the server might dial them. */
static struct usage run_wave(struct actor *server, unsigned count)
{
	struct actor *clients[WAVE_LIMIT] = { 0 };

	for (unsigned i = 0; i < count + AT_ONCE; i++) {
		if (i >= AT_ONCE)
			see_off(server, clients[i - AT_ONCE], (i - AT_ONCE) % 2);
		if (i < count)
			clients[i] = start_client(server, i % 2);
	}
	eventually(serve_and_count(server).peers == 0);
	expect_drained(server);
	for (unsigned i = 0; i < count; i++)
		actor_forget(clients[i]);
	return usage_of(server->process);
}

static void server_stays_level(void)
{
	const unsigned waves = scaled(2, 4, 20), each = scaled(4, 100, WAVE_LIMIT);
	struct usage first, last = { 0 };
	struct actor *server, *last_client;

	/*
	 * Left to adapt this threshold, malloc keeps the test's own receive buffers once they are
	 * freed, as many as were ever posted at once. That depends on the scheduler.
	 */
	mallopt(M_MMAP_THRESHOLD, LARGE / 2);
	set_parameter("DIAL_TIMEOUT", "300ms");
	set_parameter("SILENCE_TIMEOUT", "2s");
	server = start_node(&(struct node_options){ .waiting = BY_SREAD });
	first = run_wave(server, each);
	for (unsigned wave = 1; wave < waves; wave++)
		last = run_wave(server, each);
	note("after %u clients %zu KiB and %u descriptors; after %u, %zu KiB and %u", each,
	     first.resident / KIB, first.descriptors, waves * each, last.resident / KIB,
	     last.descriptors);
	check(counters(server).accepts >= (uint64_t)waves * each);
	check(last.descriptors <= first.descriptors);
	check(last.device_queues <= first.device_queues);
	check(last.pinned <= first.pinned + 2 * MIB);
	if (!usage_is_distorted())
		check(last.resident <= first.resident + 2 * MIB);

	last_client = start_node(NULL);
	introduce(server, last_client);
	settle(server);
	exchange(server, last_client, scaled(100, 2000, 2000), 1000);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = { CASE(server_stays_level) };

	return suite_main(argc, argv, cases, COUNT_OF(cases), 1);
}
