/* What an administrator finds in the log at FI_LOG_LEVEL=warn. */
#include "harness/script.h"

static struct actor *local, *remote;

static void run_healthily(void)
{
	start_pair(&local, &remote, &(struct node_options){ .window = true });
	/* Dials must not cross: the core complains if the loser hangs up before its hello. */
	make_contact(local, remote);
	exchange(local, remote, SIZE_COUNT, ALL_SIZES);
	post(local, WRITE, remote, WINDOW_SLOTS, .size = LARGE);
	post(local, FETCH_ADD, remote, 3);
	finish(local);
	actor_await(local);
	actor_dismiss(remote);
	eventually(counters(local).connections == 0);
	actor_dismiss(local);
}

/* The net core says this whenever an endpoint is closed after its connection has ended. */
#define UNAVOIDABLE ":net:.*Failed to del fd from progress"

static void a_healthy_run_prints_nothing(void)
{
	run_healthily();
	check(actor_logged(local, ".") == actor_logged(local, UNAVOIDABLE));
	check(actor_logged(remote, ".") == actor_logged(remote, UNAVOIDABLE));
}

static void the_summary_at_close(void)
{
	set_parameter("COUNTERS", "1");
	run_healthily();
	check(actor_logged(local, PROVIDER_LINE ".*atomics[^0-9]*3([^0-9]|$)") > 0);
}

/* MPI removes its peers from the address vector before it closes, and some have left by then. */
static void each_peer_has_one_line_of_counters(void)
{
	struct actor *peers[2];

	set_parameter("COUNTERS", "1");
	local = start_node(NULL);
	for (size_t i = 0; i < COUNT_OF(peers); i++) {
		peers[i] = start_node(NULL);
		introduce(local, peers[i]);
		make_contact(local, peers[i]);
		make_unknown(local, peers[i]);
	}
	actor_dismiss(peers[0]);
	eventually(counters(local).peers == 1);
	actor_dismiss(local);
	for (size_t i = 0; i < COUNT_OF(peers); i++) {
		uint16_t port = address_port(&peers[i]->address);

		check_equal(actor_logged(local, "counters of .*, peer .*:%u:", port), 1);
		check(actor_logged(local, "counters of .*, peer .*:%u: eager_sent=1 ", port));
	}
	check(actor_logged(local, "counters of .*, total: eager_sent=2 "));
}

static void a_flapping_link_cannot_flood_the_log(void)
{
	const unsigned flaps = scaled(40, 300, 5000);
	double started = now();
	unsigned lines;

	start_pair(&local, &remote, NULL);
	post(local, SEND, remote, 1, .size = LARGE);
	for (unsigned flap = 0; flap < flaps; flap++) {
		eventually(counters(local).connections == 1);
		/* Links that carry nothing would be replaced ever more slowly. */
		post(remote, SEND, local, 1, .size = 8, .flags = FI_DELIVERY_COMPLETE);
		post(local, RECEIVE, remote, 1, .size = 8);
		finish(remote);
		actor_await(remote);
		reset_connections(local);
		eventually(counters(local).breaks > flap);
	}
	post(remote, RECEIVE, local, 1, .size = LARGE);
	finish_both(local, remote);
	lines = actor_logged(local, PROVIDER_LINE);
	note("%u breaks in %.1f s gave %u lines", flaps, now() - started, lines);
	check(actor_logged(local, PROVIDER_LINE ".*:%u", address_port(&remote->address)));
	check(lines < 20 + now() - started);
}

static void a_lost_peer_comes_with_its_history(void)
{
	unsigned port;

	set_parameter("DIAL_TIMEOUT", "1s");
	start_pair(&local, &remote, NULL);
	port = address_port(&remote->address);
	post(local, SEND, remote, 1, .size = LARGE);
	await_unexpected(remote, 1);
	actor_kill(remote);
	expect_failures(local, remote, 1, FI_ECONNREFUSED);
	check(actor_logged(local, PROVIDER_LINE ".*gave up.*:%u.*refused", port) == 1);
	check(actor_logged(local, "history.*:%u.*connected by our dial", port) == 1);
	check(actor_logged(local, "history.*:%u.*connection lost", port) == 1);
	check(actor_logged(local, "history.*:%u.*dial failed.*refused", port) > 0);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(a_healthy_run_prints_nothing),
		CASE(the_summary_at_close),
		CASE(each_peer_has_one_line_of_counters),
		CASE(a_flapping_link_cannot_flood_the_log),
		CASE(a_lost_peer_comes_with_its_history),
	};

	return suite_main(argc, argv, cases, COUNT_OF(cases), 2);
}
