/* First contact: crossed dials, crowds, late listeners and peers with other settings. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "harness/script.h"

#define MESH 8
#define MESH_MESSAGES 6
#define CROWD 200

static void sleep_until(struct node *node, void *time)
{
	nap(*(double *)time - now());
}

static void greet_everyone(struct node *node, void *unused)
{
	struct batch sends = { .kind = SEND, .count = MESH_MESSAGES - 1, .size = 100 };
	struct batch large = { .kind = SEND, .count = 1, .size = 70 * KIB };
	unsigned offset = (unsigned)(random_fraction() * MESH);

	for (unsigned i = 0; i < 2 * MESH; i++) {
		sends.kind = large.kind = i < MESH ? SEND : RECEIVE;
		sends.rank = large.rank = (i + offset) % MESH;
		traffic_post(node, &sends);
		traffic_post(node, &large);
	}
	traffic_finish(node);
}

/* A connection to oneself has both its ends here. Only in the release do they take sockets. */
static void check_connections(struct node *node, void *unused)
{
	for (unsigned rank = 0; rank < MESH; rank++)
		eventually(node_counters(node, rank).connections == 1U + (rank == node->rank));
	if (over_sockets())
		eventually(sockets_count() + sockets_count_local() ==
			   (actor_plugin_path(node->rank) ? MESH + 1 : MESH - 1));
	check(node_counters(node, ANY_RANK).unexpected_depth == 0);
	check(node_counters(node, ANY_RANK).breaks == 0);
}

static void await_mesh(struct actor **mesh)
{
	for (unsigned i = 0; i < MESH; i++)
		actor_await(mesh[i]);
}

static void renew_mesh(struct actor **mesh)
{
	for (unsigned i = 0; i < MESH; i++)
		close_endpoint(mesh[i]);
	await_mesh(mesh);
	for (unsigned i = 0; i < MESH; i++) {
		close(mesh[i]->port_holder);
		mesh[i]->port_holder = address_reserve(&mesh[i]->address);
		open_endpoint(mesh[i], NULL);
	}
	for (unsigned i = 0; i < MESH * MESH; i++)
		make_known(mesh[i / MESH], mesh[i % MESH]);
	await_mesh(mesh);
}

/* Guards against a tie-break on which the two sides disagree, or that fails the loser's sends. */
static void all_dial_at_once(void)
{
	const unsigned rounds = scaled(3, 100, 1000);
	struct actor *mesh[MESH];
	uint64_t dials = 0;

	for (unsigned i = 0; i < MESH; i++)
		mesh[i] = actor_start();
	for (unsigned round = 0; round < rounds; round++) {
		double start;

		renew_mesh(mesh);
		start = now() + 0.002;
		for (unsigned i = 0; i < MESH; i++) {
			double skewed = start + (round % 2 ? random_fraction() * 0.003 : 0);

			actor_order(mesh[i], sleep_until, &skewed, sizeof(skewed));
			actor_order(mesh[i], greet_everyone, NULL, 0);
		}
		await_mesh(mesh);
		for (unsigned i = 0; i < MESH; i++)
			actor_order(mesh[i], check_connections, NULL, 0);
		for (unsigned i = 0; i < MESH; i++)
			dials += counters(mesh[i]).dials;
	}
	dials -= (uint64_t)rounds * MESH * (MESH + 1) / 2;
	require(dials > 0, "no dials crossed, so nothing was tested");
	note("%u rounds, %lu dials lost to a crossing one", rounds, (unsigned long)dials);
	for (unsigned i = 0; i < MESH; i++)
		expect_quiet(mesh[i]);
}

static void linger_briefly(struct node *node, void *unused)
{
	nap(random_fraction() * 0.001);
}

/* Guards against freed memory being read while requests are answered. */
static void crowd_with_deserters(void)
{
	const unsigned count = scaled(6, CROWD, CROWD);
	struct actor *server = start_node(NULL), *clients[CROWD];
	double start;

	for (unsigned i = 0; i < count; i++) {
		clients[i] = actor_start();
		open_endpoint(clients[i], &(struct node_options){ .waiting = BY_SREAD });
		introduce(server, clients[i]);
	}
	for (unsigned i = 0; i < count; i++)
		actor_await(clients[i]);
	start = now() + 0.05;
	for (unsigned i = 0; i < count; i++) {
		actor_order(clients[i], sleep_until, &start, sizeof(start));
		post(clients[i], SEND, server, 3, .size = 1000);
		if (i % 5 == 4) {
			actor_order(clients[i], linger_briefly, NULL, 0);
			die(clients[i]);
			continue;
		}
		post(clients[i], RECEIVE, server, 1, .size = LARGE);
		finish(clients[i]);
	}
	for (unsigned i = 0; i < count; i++) {
		if (i % 5 == 4) {
			actor_reap(clients[i], SIGKILL);
			continue;
		}
		post(server, RECEIVE, clients[i], 3, .size = 1000);
		finish(server);
		post(server, SEND, clients[i], 1, .size = LARGE);
	}
	finish(server);
}

/* Guards against a first refusal that spoils the address for good, or holds others up. */
static void listener_starts_late(void)
{
	struct actor *client, *bystander, *late;

	allow_core_traffic();
	late = actor_start();
	set_parameter("DIAL_TIMEOUT", "60s");
	start_pair(&client, &bystander, NULL);
	make_known(client, late);
	post(client, SEND, late, 5, .size = ALL_SIZES);
	eventually(peer_counters(client, late).dials >= 3);
	post(client, SEND, bystander, 5, .size = ALL_SIZES);
	post(bystander, RECEIVE, client, 5, .size = ALL_SIZES);
	finish(bystander);
	actor_await(bystander);

	open_endpoint(late, NULL);
	make_known(late, client);
	post(late, RECEIVE, client, 5, .size = ALL_SIZES);
	finish_both(client, late);
	expect_drained(client);
}

static void listener_starts_after_the_deadline(void)
{
	struct actor *client, *late = actor_start();

	set_parameter("DIAL_TIMEOUT", over_sockets() ? "300ms" : "3s");
	client = start_node(NULL);
	make_known(client, late);
	post(client, SEND, late, 2, .size = 8);
	expect_failures(client, late, 2, FI_ECONNREFUSED);

	open_endpoint(late, NULL);
	make_known(late, client);
	actor_await(late);
	post(client, SEND, late, 2, .size = 8);
	post(late, RECEIVE, client, 2, .size = 8, .first = 2);
	finish_both(client, late);
}

static void settings_differ(void)
{
	static const char *const settings[][2] = {
		{ "RECEIVE_MODE", "link" }, { "EAGER_LIMIT", "0" }, { "EAGER_LIMIT", "1M" },
		{ "ZERO_COPY", "0" },       { "PACKING", "0" },     { "UNEXPECTED_BUDGET", "0" },
	};
	const size_t changes_each = scaled(3, 1, 1);
	struct actor *plain = start_node(NULL);

	/* Each new process has all the changed settings so far. */
	for (size_t i = 0; i < COUNT_OF(settings); i++) {
		struct actor *odd;

		set_parameter(settings[i][0], settings[i][1]);
		if ((i + 1) % changes_each)
			continue;
		odd = start_node(NULL);
		introduce(plain, odd);
		exchange(plain, odd, SIZE_COUNT, ALL_SIZES);
		expect_quiet(plain);
	}
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(all_dial_at_once),     CASE(crowd_with_deserters),
		CASE(listener_starts_late), CASE(listener_starts_after_the_deadline),
		CASE(settings_differ),
	};

	return suite_main(argc, argv, cases, COUNT_OF(cases), 2);
}
