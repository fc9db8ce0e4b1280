/* Containers come and go behind NAT, and the server learns their addresses early or late. */
#include "hosts.h"

#define OUTSIDE "192.0.2.2"

static struct actor *server;

static struct actor *client_on(const char *host)
{
	struct actor *client = node_on(host, INSIDE, PORT);

	make_known(client, server);
	return client;
}

/* The server is on host1. Returns the first client, in a container on host2. */
static struct actor *begin(const char *published, const char *silence_timeout)
{
	set_parameter("DIAL_TIMEOUT", "500ms");
	set_parameter("SILENCE_TIMEOUT", silence_timeout);
	need_hosts(3, 1);
	hostctl("container host2 %s", published);
	server = node_on("host1", "192.0.2.1", PORT);
	return client_on("host2-box");
}

static void deliver(struct actor *client)
{
	post(client, SEND, server, 1, .size = 8, .flags = FI_DELIVERY_COMPLETE);
	finish(client);
	actor_await(client);
}

/* Returns the rank whose address was reported as the source. */
static unsigned ask(struct actor *client)
{
	struct statistics stats;

	deliver(client);
	post_batch(server,
		   &(struct batch){ .kind = RECEIVE, .rank = ANY_RANK, .count = 1, .size = 8 });
	stats = settle(server);
	require(stats.succeeded == 1 && stats.sender == client->rank, "%s", stats.text);
	return stats.source;
}

static void restart_published(const char *silence_timeout, double downtime)
{
	struct actor *client = begin("7000", silence_timeout);
	struct actor *entry = entry_for(OUTSIDE, PORT);

	make_known(server, entry);
	actor_await(server);
	for (unsigned round = 0; round < 2; round++) {
		require(ask(client) == entry->rank, "no source in round %u", round);
		expect_drained(server);
		actor_kill(client);
		watch(server, downtime);
		client = client_on("host2-box");
	}
}

static void a_published_port_restarts_at_once(void)
{
	restart_published("20s", 0.05);
}

static void a_published_port_restarts_after_the_silence_timeout(void)
{
	restart_published("2s", 3);
}

static void receive_from_one_that_has_left(const char *address)
{
	struct actor *client = begin("", "20s");

	deliver(client);
	close_endpoint(client);
	actor_await(client);
	eventually(counters(server).connections == 0);
	make_known(server, known_as(client, address, PORT));
	post(server, RECEIVE, client, 1, .size = 8);
	for (double limit = now() + 5; watch(server, 0.05).pending;)
		require(now() < limit, "the receive never matches");
	finish(server);
}

static void its_name_is_inserted_after_it_has_left(void)
{
	receive_from_one_that_has_left(INSIDE);
}

static void its_host_is_inserted_after_it_has_left(void)
{
	receive_from_one_that_has_left(OUTSIDE);
}

static void a_late_answer_goes_to_no_namesake(void)
{
	struct actor *first = begin("", "4s"), *second;

	hostctl("container host3");
	second = client_on("host3-box");
	make_known(server, first);
	actor_await(server);
	check(ask(first) == first->rank);
	check(ask(second) == ANY_RANK);
	close_endpoint(first);
	actor_await(first);
	eventually(counters(server).connections == 1);
	post(server, SEND, first, 1, .size = 8, .flags = FI_DELIVERY_COMPLETE);
	require(settle(server).failed == 1, "the other client got the answer");
	check(ask(second) == ANY_RANK);
}

/* Nothing shows that the two ever lived at once, so the second is the first's successor. */
static void a_container_moves_to_another_host(void)
{
	struct actor *first = begin("", "20s"), *second;

	hostctl("container host3");
	make_known(server, first);
	actor_await(server);
	check(ask(first) == first->rank);
	close_endpoint(first);
	actor_await(first);
	second = client_on("host3-box");
	check(ask(second) == first->rank);
}

static void a_directed_receive_settles_the_name(void)
{
	struct actor *first = begin("", "20s"), *second;

	hostctl("container host3");
	second = client_on("host3-box");
	make_known(server, first);
	post(server, RECEIVE, first, 1, .size = 8);
	actor_await(server);
	deliver(first);
	check(settle(server).source == first->rank);
	deliver(second);
	post(server, SEND, first, 1, .size = 8);
	post(first, RECEIVE, server, 1, .size = 8);
	finish_both(server, first);
}

/* No dial to the client's address ever reached it, so no refusal will come to fail the send. */
static void a_send_to_one_that_has_said_goodbye_fails(void)
{
	struct actor *client = begin("", "60s");

	make_known(server, client);
	actor_await(server);
	ask(client);
	close_endpoint(client);
	actor_await(client);
	eventually(counters(server).connections == 0);
	post(server, SEND, client, 1, .size = 8);
	for (double limit = now() + 10; watch(server, 0.05).pending;)
		require(now() < limit, "the send waits for the silence timeout");
	check(FI_WEFT_CAUSE(settle(server).prov_errno) == FI_WEFT_CLOSED);
}

/* Nothing in its dial points to the published port, and once it has left nobody answers there. */
static void it_sends_once_from_another_published_port(void)
{
	struct actor *client = begin("7100:7000", "20s");

	make_known(server, known_as(client, OUTSIDE, 7100));
	post(server, RECEIVE, client, 1, .size = 8);
	watch(server, 0.1);
	post(client, SEND, server, 1, .size = 8);
	finish(client);
	close_endpoint(client);
	actor_await(client);
	for (double limit = now() + 5; watch(server, 0.05).pending;)
		require(now() < limit, "the receive never matches");
	finish(server);
}

static void silent_addresses_keep_no_stranger_out(void)
{
	struct actor *client = begin("", "60s");
	struct actor *absent = entry_for("192.0.2.3", PORT);
	double started;

	hostctl("firewall host3");
	make_known(server, absent);
	post(server, RECEIVE, absent, 1, .size = 8);
	watch(server, 0.1);
	started = now();
	deliver(client);
	require(now() - started < 4, "it took %.1f s", now() - started);
}

/* The server's own host has a container too, which is what the name leads to. */
static void a_name_inserted_late_belongs_to_whoever_answers(void)
{
	struct actor *client = begin("", "20s"), *neighbour;

	hostctl("container host1");
	neighbour = client_on("host1-box");
	ask(client);
	make_known(server, neighbour);
	watch(server, 0.5);
	require(ask(client) == ANY_RANK, "the client was taken for the neighbour");
	make_contact(server, neighbour);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(a_published_port_restarts_at_once),
		CASE(a_published_port_restarts_after_the_silence_timeout),
		CASE(its_name_is_inserted_after_it_has_left),
		CASE(its_host_is_inserted_after_it_has_left),
		CASE(a_late_answer_goes_to_no_namesake),
		CASE(a_container_moves_to_another_host),
		CASE(a_directed_receive_settles_the_name),
		CASE(a_send_to_one_that_has_said_goodbye_fails),
		CASE(it_sends_once_from_another_published_port),
		CASE(silent_addresses_keep_no_stranger_out),
		CASE(a_name_inserted_late_belongs_to_whoever_answers),
	};

	return suite_main(argc, argv, cases, COUNT_OF(cases), 4);
}
