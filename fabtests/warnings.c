/* The warnings about a peer in trouble that reach standard error with no log level set. */
#include "harness/script.h"

#define CROWD 8
/* Every line ends with something to try. */
#define ADVICE ".*(FI_OFI_WEFT_[A-Z_]+|[Cc]heck|[Rr]aise|[Ss]ee)"

static const struct node_options sleepy = { .waiting = BY_SREAD };
static struct actor *user, *peers[CROWD];

static void begin(unsigned count)
{
	user = start_node(&sleepy);
	for (unsigned i = 0; i < count; i++) {
		peers[i] = start_node(&sleepy);
		introduce(user, peers[i]);
		make_contact(user, peers[i]);
	}
	expect_drained(user);
}

static void expect_lines(unsigned count, const char *pattern)
{
	unsigned found = actor_logged(user, "%s", pattern);

	require(found == count, "%u lines match \"%s\", not %u", found, pattern, count);
}

static void a_dead_peer_is_named(void)
{
	set_parameter("DIAL_TIMEOUT", "300ms");
	begin(1);
	post(user, SEND, peers[0], 1, .size = LARGE);
	actor_kill(peers[0]);
	expect_failures(user, peers[0], 1, FI_ECONNREFUSED);
	await_line(user, "gave up on peer ", peers[0], ": .*refused" ADVICE, 1);
	expect_lines(1, ".");
}

/* Half of the peers die, and half fall silent. */
static void each_cause_is_reported_once(void)
{
	set_parameter("DIAL_TIMEOUT", "300ms");
	set_parameter("SILENCE_TIMEOUT", "4s");
	begin(CROWD);
	for (unsigned i = 0; i < CROWD; i++) {
		(i % 2 ? actor_stop : actor_kill)(peers[i]);
		post(user, SEND, peers[i], 1, .size = LARGE);
	}
	check(settle(user).failed == CROWD);
	expect_lines(1, "gave up on peer .*refused");
	expect_lines(2, "gave up on peer " ADVICE);
	expect_lines(1, "is not answering" ADVICE);
	expect_lines(3, ".");
	for (unsigned i = 1; i < CROWD; i += 2)
		actor_kill(peers[i]);
}

/* The line is due after half of the silence timeout. */
static void warn_of_a_stop(enum kind pending)
{
	double waited;

	set_parameter("SILENCE_TIMEOUT", "12s");
	begin(1);
	actor_stop(peers[0]);
	post(user, pending, peers[0], 1, .size = LARGE);
	waited = await_line(user, "peer ", peers[0], " is not answering" ADVICE, 11);
	actor_continue(peers[0]);
	note("warned after %.1f s", waited);
	check(waited > 3);
	post(peers[0], pending == SEND ? RECEIVE : SEND, user, 1, .size = LARGE);
	finish_both(user, peers[0]);
	expect_lines(0, "gave up");
}

static void a_stop_is_reported_and_survived(void)
{
	warn_of_a_stop(SEND);
}

static void a_stop_is_reported_to_a_receiver(void)
{
	warn_of_a_stop(RECEIVE);
}

/* A peer that computes answers through its service thread. Breaks and goodbyes lose nothing. */
static void nothing_is_reported_while_all_is_well(void)
{
	set_parameter("SILENCE_TIMEOUT", "6s");
	begin(2);
	post(user, SEND, peers[0], 1, .size = LARGE);
	post(user, RECEIVE, peers[1], 1, .size = 8);
	check(reset_connections(user) == 2);
	check(watch(user, 7).pending == 2);
	post(peers[0], RECEIVE, user, 1, .size = LARGE);
	post(peers[1], SEND, user, 1, .size = 8);
	finish(peers[1]);
	finish_both(user, peers[0]);
	actor_dismiss(peers[0]);
	actor_dismiss(user);
	expect_lines(0, ".");
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(a_dead_peer_is_named),
		CASE(each_cause_is_reported_once),
		CASE(a_stop_is_reported_and_survived),
		CASE(a_stop_is_reported_to_a_receiver),
		CASE(nothing_is_reported_while_all_is_well),
	};

	suite_keep_log_level();
	return suite_main(argc, argv, cases, COUNT_OF(cases), COUNT_OF(cases));
}
