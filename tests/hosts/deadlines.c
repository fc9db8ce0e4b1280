/* Nothing waits for ever on a path that stays broken, and nothing is kept for a vanished host. */
#include <string.h>

#include "hosts.h"

#define SILENCE 6.0
/* What a loaded machine may add. */
#define SLACK 4.0
#define CLIENT_LIMIT 50

static struct actor *near, *far;

static void begin(void)
{
	set_parameter("SILENCE_TIMEOUT", "6s");
	set_parameter("LINGER", "100ms");
	pair_on_hosts(&near, &far);
}

/* The one pending operation must fail at the silence timeout, counted from about now. */
static struct statistics expect_silence(struct actor *actor, const struct actor *peer)
{
	double started = now();
	struct statistics stats;

	while (watch(actor, 0.1).pending)
		require(now() - started < SILENCE + SLACK, "no end at the silence timeout");
	stats = expect_failures(actor, peer, 1, FI_ETIMEDOUT);
	note("after %.1f s: %s", now() - started, stats.text);
	check(FI_WEFT_CAUSE(stats.prov_errno) == FI_WEFT_SILENT);
	await_line(actor, "gave up on peer ", peer, ": ", 1);
	return stats;
}

static void expect_mtu(struct actor *actor, const struct actor *peer)
{
	require(strstr(expect_silence(actor, peer).text, "MTU"),
		"the error does not suggest the MTU");
	await_line(actor, "gave up on peer ", peer, ": .*MTU", 1);
}

/* Every new link connects and is acknowledged, but the work never moves. */
static void a_wrong_mtu_stops_a_message(void)
{
	begin();
	make_contact(near, far);
	hostctl("mtu host2 1000");
	post(near, SEND, far, 1, .size = 30 * KIB, .flags = FI_DELIVERY_COMPLETE);
	expect_mtu(near, far);
}

static void a_wrong_mtu_stops_the_first_message(void)
{
	begin();
	hostctl("mtu host2 1000");
	post(near, SEND, far, 1, .size = 30 * KIB, .flags = FI_DELIVERY_COMPLETE);
	expect_mtu(near, far);
}

/* Both sides have work, and either may be the first to give the other up. */
static void expect_mtu_on_either_side(void)
{
	for (double limit = now() + 2 * SILENCE + SLACK;
	     watch(near, 0.05).pending + watch(far, 0.05).pending;)
		require(now() < limit, "the transfer never ends");
	check(settle(near).failed == 1 && settle(far).succeeded == 0);
	check(actor_logged(near, "MTU") || actor_logged(far, "MTU"));
}

/* The header arrives, and so do the requests for the data. */
static void a_wrong_mtu_stops_a_long_transfer(void)
{
	begin();
	hostctl("mtu host2 1000");
	post(far, RECEIVE, near, 1, .size = MIB);
	post(near, SEND, far, 1, .size = MIB);
	expect_mtu_on_either_side();
}

/* In a read, the packets that exceed the MTU come from the peer. */
static void a_wrong_mtu_stops_a_read(void)
{
	begin();
	hostctl("mtu host2 1000");
	post(near, READ, far, 1, .size = 30 * KIB);
	expect_mtu_on_either_side();
}

static void a_lost_host_is_not_blamed_on_the_mtu(void)
{
	begin();
	make_contact(near, far);
	hostctl("cut host2");
	post(near, SEND, far, 1, .size = 30 * KIB, .flags = FI_DELIVERY_COMPLETE);
	check(!strstr(expect_silence(near, far).text, "MTU"));
}

static void receive_from_a_lost_host(void)
{
	begin();
	make_contact(far, near);
	post(near, RECEIVE, far, 1, .size = 8);
	hostctl("cut host2");
}

/* The receive stays posted, and takes a message once the host is back. */
static void a_receiver_is_warned_of_a_lost_host(void)
{
	receive_from_a_lost_host();
	note("warned after %.1f s",
	     await_line(near, "peer ", far, " is not answering", SILENCE + 1));
	check(watch(near, SILENCE).pending == 1);
	hostctl("restore host2");
	open_endpoint(far, NULL);
	make_known(far, near);
	post(far, SEND, near, 1, .size = 8, .first = 1);
	finish_both(near, far);
}

static void receives_can_fail_with_a_lost_host(void)
{
	set_parameter("FAIL_RECEIVES", "1");
	receive_from_a_lost_host();
	expect_silence(near, far);
}

static uint64_t core_sends(struct actor *actor)
{
	struct fi_weft_counters total = counters(actor);

	return total.packets_sent + total.acks_sent;
}

/* Half of the clients are removed from the address vector, and half were never in it. */
static void vanished_clients_are_freed(void)
{
	const unsigned count = scaled(4, 16, CLIENT_LIMIT);
	struct actor *clients[CLIENT_LIMIT];
	unsigned descriptors;
	uint64_t sends;
	double started;

	begin();
	descriptors = usage_of(near->process).descriptors;
	for (unsigned i = 0; i < count; i++) {
		clients[i] = node_on("host2", "192.0.2.2", PORT + 1 + i);
		make_known(clients[i], near);
		if (i % 2)
			make_known(near, clients[i]);
		post(clients[i], FETCH_ADD, near, 1, .first = i);
		finish(clients[i]);
		actor_await(clients[i]);
	}
	/* Each side probes an idle link four times in a timeout, and answers the other's probes. */
	sends = core_sends(near);
	watch(near, SILENCE / 2);
	check(core_sends(near) - sends <= 8 * count);
	check(counters(near).connections == count);

	hostctl("cut host2");
	started = now();
	for (unsigned i = 1; i < count; i += 2)
		make_unknown(near, clients[i]);
	for (; counters(near).connections; nap(0.1))
		require(now() - started < SILENCE + SLACK, "the connections stay");
	note("%u connections were closed after %.1f s", count, now() - started);
	for (; counters(near).peers || usage_of(near->process).descriptors > descriptors; nap(0.1))
		require(now() - started < 2 * SILENCE + SLACK, "peers or descriptors stay");
	actor_expect_unlogged(near, ".");
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(a_wrong_mtu_stops_a_message),
		CASE(a_wrong_mtu_stops_the_first_message),
		CASE(a_wrong_mtu_stops_a_long_transfer),
		CASE(a_wrong_mtu_stops_a_read),
		CASE(a_lost_host_is_not_blamed_on_the_mtu),
		CASE(a_receiver_is_warned_of_a_lost_host),
		CASE(receives_can_fail_with_a_lost_host),
		CASE(vanished_clients_are_freed),
	};

	suite_keep_log_level();
	return suite_main(argc, argv, cases, COUNT_OF(cases), COUNT_OF(cases));
}
