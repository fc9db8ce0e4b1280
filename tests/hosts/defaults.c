/* With no variable set, trouble that lasts over a minute is told within 30 s, and borne. */
#include "hosts.h"

#define TOLD_WITHIN 30.0
#define TROUBLE 64.0

static struct actor *near, *far;

static void begin(void)
{
	pair_on_hosts(&near, &far);
	exchange(near, far, 1, 8);
}

static void bear_trouble(void)
{
	struct tally tally;
	bool told;

	post(near, SEND, far, SIZE_COUNT, .size = ALL_SIZES);
	post(near, FETCH_ADD, far, 3);
	watch(near, TOLD_WITHIN);
	told = actor_logged(near, "peer %s is not answering", address_text(&far->address));
	tally = watch(near, TROUBLE - TOLD_WITHIN);
	require(!tally.error, "%s", tally.text);
	require(told, "the user was not told");
}

static void end(void)
{
	double started = now();

	post(far, RECEIVE, near, SIZE_COUNT, .size = ALL_SIZES);
	finish_both(near, far);
	note("all was done %.1f s after the trouble", now() - started);
	check(counters(far).atomics_served == 3);
}

static void a_long_outage(void)
{
	begin();
	hostctl("cut host2");
	bear_trouble();
	hostctl("restore host2");
	end();
}

static void a_long_stop(void)
{
	begin();
	actor_stop(far);
	bear_trouble();
	actor_continue(far);
	end();
}

static void a_long_time_without_an_address(void)
{
	begin();
	hostctl("on host1 ip address del 192.0.2.1/24 dev eth0");
	bear_trouble();
	hostctl("on host1 ip address add 192.0.2.1/24 dev eth0");
	end();
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(a_long_outage),
		CASE(a_long_stop),
		CASE(a_long_time_without_an_address),
	};

	suite_keep_log_level();
	return suite_main(argc, argv, cases, COUNT_OF(cases), COUNT_OF(cases));
}
