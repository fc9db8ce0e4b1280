/* A new process on a dead one's port is a new peer at the old fi_addr_t. */
#include "harness/script.h"

/* The new process's messages are numbered from here, so that an old one cannot pass for them. */
#define NEW_LIFE 1000

static struct actor *survivor, *reborn;

static void begin(void)
{
	set_parameter("DIAL_TIMEOUT", "60s");
	start_pair(&survivor, &reborn, NULL);
	exchange(survivor, reborn, 2, ALL_SIZES);
	expect_drained(survivor);
}

static void revive(void)
{
	reborn = actor_succeed(reborn);
	open_endpoint(reborn, NULL);
	make_known(reborn, survivor);
	actor_await(reborn);
}

static void speak(struct actor *sender, struct actor *receiver)
{
	post(sender, SEND, receiver, 5, .size = ALL_SIZES, .first = NEW_LIFE);
}

static void hear(struct actor *receiver, struct actor *sender)
{
	post(receiver, RECEIVE, sender, 5, .size = ALL_SIZES, .first = NEW_LIFE);
}

static void talk(struct actor *sender, struct actor *receiver)
{
	speak(sender, receiver);
	hear(receiver, sender);
	finish_both(sender, receiver);
	expect_drained(receiver);
}

static void kill_and_revive(void)
{
	actor_kill(reborn);
	eventually(counters(survivor).connections == 0);
	revive();
}

static void survivor_speaks_first(void)
{
	begin();
	kill_and_revive();
	talk(survivor, reborn);
	talk(reborn, survivor);
}

static void newcomer_speaks_first(void)
{
	begin();
	kill_and_revive();
	talk(reborn, survivor);
	talk(survivor, reborn);
}

static void both_speak_at_once(void)
{
	begin();
	for (size_t life = 0; life < scaled(2, 20, 500); life++) {
		kill_and_revive();
		speak(survivor, reborn);
		speak(reborn, survivor);
		hear(survivor, reborn);
		hear(reborn, survivor);
		finish_both(survivor, reborn);
		expect_drained(survivor);
	}
}

static void survivor_speaks_before_the_restart(void)
{
	allow_core_traffic();
	begin();
	actor_kill(reborn);
	eventually(counters(survivor).connections == 0);
	speak(survivor, reborn);
	revive();
	hear(reborn, survivor);
	finish_both(survivor, reborn);
}

static void restart_after_a_goodbye(void)
{
	begin();
	actor_dismiss(reborn);
	revive();
	talk(survivor, reborn);
	talk(reborn, survivor);
	expect_quiet(survivor);
}

static void old_work_fails_and_is_not_replayed(void)
{
	struct statistics stats;

	allow_core_traffic();
	begin();
	actor_stop(reborn);
	post(survivor, SEND, reborn, 5, .size = ALL_SIZES, .flags = FI_DELIVERY_COMPLETE);
	actor_await(survivor);
	actor_kill(reborn);
	revive();
	stats = expect_failures(survivor, reborn, 5, FI_ECONNRESET);
	check(FI_WEFT_CAUSE(stats.prov_errno) == FI_WEFT_RESTARTED);
	talk(survivor, reborn);
	talk(reborn, survivor);
}

/* As when a host reboots: the old connection is never reset, and only goes silent. */
static void vanish_and_revive(void)
{
	need_sockets();
	begin();
	leave_orphan(reborn, sockets_close_listeners);
	actor_kill(reborn);
	revive();
	check(counters(survivor).connections == 1);
}

static void newcomer_replaces_a_silent_connection(void)
{
	vanish_and_revive();
	talk(reborn, survivor);
	talk(survivor, reborn);
}

static void survivor_doubts_a_silent_connection(void)
{
	/* After a local link has gone silent, the next dial is through the core. */
	allow_core_traffic();
	set_parameter("SILENCE_TIMEOUT", "3s");
	vanish_and_revive();
	post(survivor, SEND, reborn, 2, .size = 8, .flags = FI_DELIVERY_COMPLETE);
	expect_failures(survivor, reborn, 2, FI_ECONNRESET);
	talk(survivor, reborn);
	talk(reborn, survivor);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(survivor_speaks_first),
		CASE(newcomer_speaks_first),
		CASE(both_speak_at_once),
		CASE(survivor_speaks_before_the_restart),
		CASE(restart_after_a_goodbye),
		CASE(old_work_fails_and_is_not_replayed),
		CASE(newcomer_replaces_a_silent_connection),
		CASE(survivor_doubts_a_silent_connection),
	};

	return suite_main(argc, argv, cases, COUNT_OF(cases), 2);
}
