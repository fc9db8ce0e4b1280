/* Endpoints that listen on every network of their hosts. Any address that reaches one works. */
#include "hosts.h"

#define ROUNDS 5

/* By network, and then by host. */
static const char *const addresses[2][2] = { { "192.0.2.1", "192.0.2.2" },
					     { "198.51.100.1", "198.51.100.2" } };
static struct actor *pair[2];

static void begin(void)
{
	set_parameter("SILENCE_TIMEOUT", "20s");
	need_hosts(2, 2);
	pair[0] = node_on("host1", "0.0.0.0", PORT);
	pair[1] = node_on("host2", "0.0.0.0", PORT);
}

static void know_by(unsigned host, unsigned network)
{
	make_known(pair[host], known_as(pair[!host], addresses[network][!host], PORT));
}

/* Every receive names its peer. */
static void talk(unsigned from_first, unsigned from_second)
{
	const unsigned counts[] = { from_first, from_second };

	for (unsigned i = 0; i < 2; i++)
		post(pair[i], SEND, pair[!i], counts[i], .size = ALL_SIZES);
	for (unsigned i = 0; i < 2; i++)
		post(pair[i], RECEIVE, pair[!i], counts[!i], .size = ALL_SIZES);
	for (double limit = now() + 25;
	     watch(pair[0], 0.01).pending + watch(pair[1], 0.01).pending;)
		require(now() < limit, "the receives never match: %s", watch(pair[0], 0).text);
	finish_both(pair[0], pair[1]);
}

/* At first only one side dials, so the other must identify it from the dial alone. */
static void talk_through_resets(void)
{
	talk(1, 0);
	for (unsigned round = 0; round < ROUNDS; round++) {
		talk(3, 3);
		eventually(counters(pair[0]).connections == 1);
		hostctl("reset host%u", 1 + round % 2);
	}
	talk(3, 3);
}

/* An endpoint is named after one network, and which one is the provider's choice. */
static void known_by(unsigned network, bool other_is_dead)
{
	begin();
	if (other_is_dead)
		hostctl("cut host2 %u", !network);
	know_by(0, network);
	know_by(1, network);
	talk_through_resets();
}

static void known_by_the_first_network(void)
{
	known_by(0, false);
}

static void known_by_the_second_network(void)
{
	known_by(1, false);
}

/* Guards against dials that are bound to the other interface, whose answers are then lost. */
static void only_the_first_network_works(void)
{
	known_by(0, true);
}

static void only_the_second_network_works(void)
{
	known_by(1, true);
}

static void each_knows_another_network(void)
{
	begin();
	know_by(0, 0);
	know_by(1, 1);
	talk_through_resets();
}

static void dials_cross_between_networks(void)
{
	begin();
	know_by(0, 1);
	know_by(1, 0);
	actor_await(pair[1]);
	actor_stop(pair[1]);
	post(pair[0], SEND, pair[1], 1, .size = 8);
	post(pair[1], SEND, pair[0], 1, .size = 8);
	watch(pair[0], 0.05);
	actor_continue(pair[1]);
	for (unsigned i = 0; i < 2; i++)
		post(pair[i], RECEIVE, pair[!i], 1, .size = 8);
	talk_through_resets();
}

/* Both are used before either is known to lead to the same endpoint. */
static void two_addresses_at_once(void)
{
	struct actor *entries[2];

	begin();
	know_by(1, 0);
	for (unsigned network = 0; network < 2; network++) {
		entries[network] = entry_for(addresses[network][1], PORT);
		make_known(pair[0], entries[network]);
	}
	for (uint32_t sequence = 1; sequence <= 2 * SIZE_COUNT; sequence++) {
		post(pair[0], SEND, entries[sequence % 2], 1, .size = ALL_SIZES, .first = sequence);
		post_batch(pair[1], &(struct batch){ .kind = RECEIVE,
						     .rank = ANY_RANK,
						     .count = 1,
						     .size = LARGEST_SIZE });
	}
	finish(pair[0]);
	actor_await(pair[0]);
	check(settle(pair[1]).succeeded == 2 * SIZE_COUNT);
	for (unsigned i = 0; i < 2; i++)
		eventually(counters(pair[i]).connections == 1);
}

/* The second address is first used when the endpoint is already known by the first. */
static void a_second_address_comes_later(void)
{
	struct actor *second;

	begin();
	know_by(0, 0);
	know_by(1, 0);
	talk(0, 1);
	second = entry_for(addresses[1][1], PORT);
	make_known(pair[0], second);
	for (uint32_t sequence = 1; sequence <= 4; sequence++) {
		post(pair[0], SEND, sequence % 2 ? second : pair[1], 1, .size = LARGE,
		     .first = sequence);
		post(pair[1], RECEIVE, pair[0], 1, .size = LARGE, .first = sequence);
		finish_both(pair[0], pair[1]);
	}
	eventually(counters(pair[0]).connections == 1);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(known_by_the_first_network),   CASE(known_by_the_second_network),
		CASE(only_the_first_network_works), CASE(only_the_second_network_works),
		CASE(each_knows_another_network),   CASE(dials_cross_between_networks),
		CASE(two_addresses_at_once),        CASE(a_second_address_comes_later),
	};

	return suite_main(argc, argv, cases, COUNT_OF(cases), 3);
}
