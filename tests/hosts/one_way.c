/* Only the client can dial. When its connection breaks it dials again, though it has no work. */
#include "hosts.h"

#define ROUNDS 3

static struct actor *server, *client;

static void begin(void)
{
	set_parameter("DIAL_TIMEOUT", "500ms");
	set_parameter("SILENCE_TIMEOUT", "20s");
	need_hosts(2, 1);
	server = node_on("host1", "192.0.2.1", PORT);
}

static void begin_behind_nat(const char *known_address, uint64_t flags)
{
	begin();
	hostctl("container host2");
	client = node_on("host2-box", INSIDE, PORT);
	make_known(client, server);
	make_known_with(server, known_as(client, known_address, PORT), flags);
}

/* The client's receive names no peer, so nothing of the client's is pending on the server. */
static void ask(void)
{
	post(client, SEND, server, 1, .size = 8, .flags = FI_DELIVERY_COMPLETE);
	post(server, RECEIVE, client, 1, .size = 8);
	for (double limit = now() + 20; watch(server, 0.02).pending;)
		require(now() < limit, "the question is never received");
	finish_both(client, server);
	expect_drained(client);
	post_batch(client,
		   &(struct batch){ .kind = RECEIVE, .rank = ANY_RANK, .count = 1, .size = LARGE });
	actor_await(client);
}

static void reset(void)
{
	uint64_t breaks = counters(server).breaks;

	hostctl("reset host1");
	eventually(counters(server).breaks > breaks);
}

static void answer_after_resets(void)
{
	for (unsigned round = 0; round < ROUNDS; round++) {
		ask();
		reset();
		post(server, SEND, client, 1, .size = LARGE);
		finish_both(server, client);
	}
}

/* The server's dials find no route. */
static void behind_nat_known_by_its_name(void)
{
	begin_behind_nat(INSIDE, 0);
	answer_after_resets();
}

/* The server's dials are refused, by the container's host. */
static void behind_nat_known_by_its_host(void)
{
	begin_behind_nat("192.0.2.2", 0);
	answer_after_resets();
}

static void behind_nat_and_never_dialed(void)
{
	begin_behind_nat("192.0.2.2", BEHIND_FIREWALL);
	answer_after_resets();
	check(counters(server).dials == 0);
}

/* No dial to this address ever reached the client, so a refusal does not prove it dead. */
static void behind_nat_and_slow_to_return(void)
{
	struct statistics stats;

	begin_behind_nat("192.0.2.2", 0);
	ask();
	actor_stop(client);
	reset();
	post(server, SEND, client, 1, .size = LARGE);
	stats = watch(server, 3);
	actor_continue(client);
	require(stats.pending == 1, "%s", stats.text);
	finish_both(server, client);
}

/* The server's dials are lost, and must not win against the client's. */
static void behind_firewall(unsigned server_host)
{
	struct actor *pair[2];

	set_parameter("SILENCE_TIMEOUT", "20s");
	pair_on_hosts(&pair[0], &pair[1]);
	server = pair[server_host - 1];
	client = pair[2 - server_host];
	hostctl("firewall host%u", 3 - server_host);
	for (unsigned round = 0; round < ROUNDS; round++) {
		ask();
		actor_stop(client);
		hostctl("reset host%u", server_host);
		post(server, SEND, client, 1, .size = LARGE);
		watch(server, 0.2);
		actor_continue(client);
		finish_both(server, client);
	}
	check(counters(server).breaks == ROUNDS);
}

static void behind_a_firewall_with_the_lower_address(void)
{
	behind_firewall(2);
}

static void behind_a_firewall_with_the_higher_address(void)
{
	behind_firewall(1);
}

/* As when a NAT drops its mapping: the server's end is gone, and the client hears nothing. */
static void the_client_misses_the_reset(void)
{
	begin_behind_nat(INSIDE, 0);
	ask();
	hostctl("cut host2");
	reset();
	hostctl("restore host2");
	post(server, SEND, client, 1, .size = LARGE);
	finish_both(server, client);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(behind_nat_known_by_its_name),
		CASE(behind_nat_known_by_its_host),
		CASE(behind_nat_and_never_dialed),
		CASE(behind_nat_and_slow_to_return),
		CASE(behind_a_firewall_with_the_lower_address),
		CASE(behind_a_firewall_with_the_higher_address),
		CASE(the_client_misses_the_reset),
	};

	return suite_main(argc, argv, cases, COUNT_OF(cases), COUNT_OF(cases));
}
