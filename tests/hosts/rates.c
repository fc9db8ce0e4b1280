/* On a slow link, bytes that move are a sign of life, and a long transfer starves nothing. */
#include <string.h>

#include "hosts.h"

#define SILENCE 6.0
#define LONG (64 * MIB)
/* What LONG takes at 100 Mbit/s, with the headers of TCP, IP and Ethernet. */
#define LONG_SECONDS 5.6

static struct actor *near, *far;
/* Every actor has a copy of its own at this address. */
static char inbox[LONG];

static void begin(const char *rate)
{
	pair_on_hosts(&near, &far);
	exchange(near, far, 1, 8);
	hostctl("rate host2 %s", rate);
}

static void begin_with_deadline(const char *rate)
{
	set_parameter("SILENCE_TIMEOUT", "6s");
	begin(rate);
}

/* The transfer must outlast the silence timeout, or it shows nothing. */
static void end_unbroken(void)
{
	double started = now();

	finish_both(near, far);
	expect_drained(near);
	note("it took %.1f s", now() - started);
	check(now() - started > SILENCE);
	check(counters(near).breaks == 0 && counters(far).breaks == 0);
}

static void send_slowly(const char *rate, unsigned count, size_t size)
{
	begin_with_deadline(rate);
	post(far, RECEIVE, near, count, .size = size);
	post(near, SEND, far, count, .size = size);
	end_unbroken();
}

static void a_long_message_keeps_its_link(void)
{
	send_slowly("70mbit", 1, LONG);
	/* Checked only at this rate: at lower ones, TCP's loss recovery may cause a warning. */
	actor_expect_unlogged(near, ".");
	actor_expect_unlogged(far, ".");
}

static void a_message_of_one_chunk_keeps_its_link(void)
{
	send_slowly("3mbit", 1, 3 * MIB);
}

static void eager_messages_keep_their_link(void)
{
	send_slowly("4mbit", 68, 60 * KIB);
}

static void a_write_keeps_its_link(void)
{
	begin_with_deadline("3mbit");
	post(near, WRITE, far, 1, .size = LARGEST_SIZE);
	end_unbroken();
}

static void a_read_keeps_its_link(void)
{
	begin_with_deadline("off");
	post(near, WRITE, far, 1, .size = LARGEST_SIZE);
	finish_both(near, far);
	hostctl("rate host2 3mbit");
	post(near, READ, far, 1, .size = LARGEST_SIZE);
	end_unbroken();
}

static void a_short_message_overtakes_a_long_one(void)
{
	double started;

	begin("100mbit");
	post(far, RECEIVE, near, 1, .size = LONG);
	post(far, RECEIVE, near, 1, .size = 8);
	post(near, SEND, far, 1, .size = LONG);
	watch(near, 0.3);
	started = now();
	post(near, SEND, far, 1, .size = 8);
	eventually(watch(far, 0.02).pending < 2);
	note("8 bytes waited %.2f s", now() - started);
	check(now() - started < LONG_SECONDS / 3);
	finish_both(near, far);
}

static void touch_inbox(struct node *node, void *unused)
{
	memset(inbox, 1, sizeof(inbox));
}

static void check_inbox(struct node *node, void *unused)
{
	pattern_check(inbox, sizeof(inbox), pattern_of(!node->rank, 1));
}

/* Page faults and checking are kept out of the time, since they suffer on a loaded machine. */
static void both_directions_run_at_once(void)
{
	double started;

	begin("100mbit");
	actor_order(near, touch_inbox, NULL, 0);
	actor_order(far, touch_inbox, NULL, 0);
	post(near, SEND, far, 1, .size = LONG);
	post(far, SEND, near, 1, .size = LONG);
	await_unexpected(near, 1);
	await_unexpected(far, 1);
	started = now();
	post(far, RECEIVE, near, 1, .size = LONG, .buffer = inbox, .unchecked = true);
	/* So that this side's requests for data must pass the data that it sends. */
	nap(0.1);
	post(near, RECEIVE, far, 1, .size = LONG, .buffer = inbox, .unchecked = true);
	finish_both(near, far);
	note("the exchange took %.1f s, and one way takes %.1f", now() - started, LONG_SECONDS);
	check(now() - started < 1.8 * LONG_SECONDS);
	actor_order(near, check_inbox, NULL, 0);
	actor_order(far, check_inbox, NULL, 0);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(a_long_message_keeps_its_link),  CASE(a_message_of_one_chunk_keeps_its_link),
		CASE(eager_messages_keep_their_link), CASE(a_write_keeps_its_link),
		CASE(a_read_keeps_its_link),          CASE(a_short_message_overtakes_a_long_one),
		CASE(both_directions_run_at_once),
	};

	suite_keep_log_level();
	return suite_main(argc, argv, cases, COUNT_OF(cases), COUNT_OF(cases));
}
