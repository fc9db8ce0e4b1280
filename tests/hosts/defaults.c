/* With default settings, a fault of over a minute is reported within 30 s, and nothing fails. */
#include "hosts.h"

#define WARNED_WITHIN 30.0
#define TROUBLE 64.0

static struct actor *near, *far;

static void begin(void)
{
	pair_on_hosts(&near, &far);
	exchange(near, far, 1, 8);
}

static void survive_trouble(void)
{
	struct statistics stats;
	bool warned;

	post(near, SEND, far, SIZE_COUNT, .size = ALL_SIZES);
	post(near, FETCH_ADD, far, 3);
	watch(near, WARNED_WITHIN);
	warned = actor_logged(near, "peer %s is not answering", address_text(&far->address));
	stats = watch(near, TROUBLE - WARNED_WITHIN);
	require(!stats.error, "%s", stats.text);
	require(warned, "no warning was printed");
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
	survive_trouble();
	hostctl("restore host2");
	end();
}

static void a_long_stop(void)
{
	begin();
	actor_stop(far);
	survive_trouble();
	actor_continue(far);
	end();
}

static void a_long_time_without_an_address(void)
{
	begin();
	hostctl("on host1 ip address del 192.0.2.1/24 dev eth0");
	survive_trouble();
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
