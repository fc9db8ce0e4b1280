/* What inserting an address with FI_FIREWALL_ADDR, or removing one, does to connections. */
#include <stdlib.h>

#include "harness/script.h"

static struct actor *server, *client;

static void begin_with_firewall(void)
{
	server = start_node(NULL);
	client = start_node(NULL);
	make_known(client, server);
	make_known_with(server, client, BEHIND_FIREWALL);
}

static void a_firewalled_peer_is_never_dialed(void)
{
	begin_with_firewall();
	make_contact(client, server);
	for (unsigned round = 0; round < 5; round++) {
		eventually(reset_connections(round % 2 ? client : server));
		/*
		 * A local link's rings work on until its end is noticed. If they carried this
		 * round, the next reset could hit the redial, which would then go through the core.
		 */
		eventually(counters(client).breaks > round);
		post(server, SEND, client, 3, .size = ALL_SIZES);
		post(client, RECEIVE, server, 3, .size = ALL_SIZES);
		finish_both(server, client);
	}
	check(counters(server).dials == 0);
}

static void work_waits_for_a_firewalled_peer_to_dial(void)
{
	set_parameter("DIAL_TIMEOUT", "60s");
	begin_with_firewall();
	post(server, SEND, client, 1, .size = 8);
	check(watch(server, 0.3).pending == 1);
	post(client, RECEIVE, server, 1, .size = 8);
	make_contact(client, server);
	check(counters(server).dials == 0);
}

static void work_for_a_firewalled_stranger_fails(void)
{
	set_parameter("DIAL_TIMEOUT", "300ms");
	begin_with_firewall();
	post(server, SEND, client, 2, .size = 8);
	expect_failures(server, client, 2, FIREWALL_ERROR);
	check(counters(server).dials == 0);
}

static void begin_with_cleanup(const char *value)
{
	must_system(setenv("FI_AV_REMOVE_CLEANUP", value, 1));
	start_pair(&server, &client, NULL);
	make_contact(client, server);
}

/* The client must not take the close for a break, and dial again. */
static void removal_closes_an_idle_connection(void)
{
	unsigned connected;

	begin_with_cleanup("1");
	exchange(server, client, 1, 8);
	expect_drained(server);
	connected = usage_of(server->process).descriptors;
	make_unknown(server, client);
	for (double limit = now() + 10; counters(server).connections; nap(0.01))
		require(now() < limit, "the connection stays");
	watch(client, 1);
	check(counters(server).connections == 0);
	check(!over_sockets() || usage_of(server->process).descriptors < connected);
	make_known(server, client);
	exchange(server, client, 3, ALL_SIZES);
}

static void removal_loses_nothing(void)
{
	const unsigned rounds = scaled(5, 50, 1000), burst = 20;

	begin_with_cleanup("1");
	for (unsigned round = 0; round < rounds; round++) {
		post(client, SEND, server, burst, .size = 1000, .inject = round % 2);
		post(server, SEND, client, round % 3 * burst, .size = 1000, .inject = true);
		make_unknown(server, client);
		watch(server, random_fraction() * 0.002);
		make_known(server, client);
		post(server, RECEIVE, client, burst, .size = 1000);
		post(client, RECEIVE, server, round % 3 * burst, .size = 1000);
		finish_both(server, client);
	}
	check(counters(server).failures == 0 && counters(client).failures == 0);
}

static void removal_alone_closes_nothing(void)
{
	begin_with_cleanup("0");
	make_unknown(server, client);
	watch(server, 0.5);
	make_known(server, client);
	exchange(server, client, 1, 8);
	check(counters(server).accepts == 1 && counters(server).dials == 0);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(a_firewalled_peer_is_never_dialed),
		CASE(work_waits_for_a_firewalled_peer_to_dial),
		CASE(work_for_a_firewalled_stranger_fails),
		CASE(removal_closes_an_idle_connection),
		CASE(removal_loses_nothing),
		CASE(removal_alone_closes_nothing),
	};

	return suite_main(argc, argv, cases, COUNT_OF(cases), 3);
}
