/* SPDX-License-Identifier: BSD-2-Clause */
/* A rail that comes back is used again, unless it flaps. The user is told of each change once. */
#include <string.h>

#include "rails.h"

/* A failed rail is used again once it has answered for so long; twice that after a relapse. */
#define PROBATION_SECONDS 1.0
#define FLAPS 5

static void move_away(const char *fault)
{
	hostctl("%s", fault);
	await_traffic_only_on(1);
}

/* Returns a time that is at least that from the mending to the return. */
static double move_back(void)
{
	double started = now();

	hostctl("restore host2");
	await_traffic_only_on(0);
	return now() - started;
}

static void come_back_from(const char *fault)
{
	begin_with_two_rails();
	flow_start(near, far, LIGHT_FLOW);
	check(!strcmp(flow_read(0).rails[0].name, "eth0"));
	check(!strcmp(flow_read(0).rails[1].name, "eth1"));
	check_equal(flow_read(0).rails[1].sent_bytes, 0);
	move_away(fault);
	note("back after %.1f s", move_back());
	check(flow_read(0).rails[0].recoveries + flow_read(1).rails[0].recoveries > 0);
	check_equal(flow_read(0).rails[1].failures + flow_read(1).rails[1].failures, 0);
	flow_finish();
}

static void back_from_down(void)
{
	come_back_from("down host2 0");
}

static void back_from_rejecting(void)
{
	come_back_from("reject host2 0");
}

static void a_mended_rail_is_striped_over_again(void)
{
	begin_with_two_rails();
	hostctl("rate host2 200mbit");
	flow_start(near, far, &(struct flow_plan){ .size = LARGE });
	eventually(flow_read(0).striped_bytes > 0);
	for (unsigned rail = 0; rail < 2; rail++) {
		uint64_t before;
		double mended;

		hostctl("cut host2 %u", rail);
		await_traffic_only_on(!rail);
		before = flow_read(0).rails[rail].received_bytes;
		mended = now();
		hostctl("restore host2");
		eventually(flow_read(0).rails[rail].received_bytes > before + MIB);
		note("eth%u was back after %.1f s", rail, now() - mended);
	}
	flow_finish();
}

/* Either side may be the one that notices. Each has four endpoints, and a peer for each. */
static void each_change_is_one_line(void)
{
	struct actor *pair[2];

	begin_with_two_rails();
	pair[0] = near;
	pair[1] = far;
	flow_start(near, far, &(struct flow_plan){ .streams = 4, .size = 200, .pause = 0.01 });
	move_away("cut host2 0");
	check(actor_logged(near, "rail eth0 does not reach .*; traffic goes on over eth1") ||
	      actor_logged(far, "rail eth0 does not reach .*; traffic goes on over eth1"));
	/* The failed probes of this time must add no line. */
	nap(1.5);
	check_equal(recovery_lines(near, "eth0") + recovery_lines(far, "eth0"), 0);
	move_back();
	for (unsigned i = 0; i < 2; i++)
		eventually(recovery_lines(pair[i], "eth0") >= failure_lines(pair[i], "eth0"));
	flow_finish();
	for (unsigned i = 0; i < 2; i++) {
		check(failure_lines(pair[i], "eth0") <= 1);
		check_equal(actor_logged(pair[i], "."), 2 * failure_lines(pair[i], "eth0"));
	}
}

static void a_flapping_rail_is_left_alone(void)
{
	uint64_t before, chances = 0;

	begin_with_two_rails();
	flow_start(near, far, LIGHT_FLOW);
	move_away("cut host2 0");
	before = failovers();
	for (unsigned flap = 0; flap < FLAPS; flap++) {
		double mended = now();

		hostctl("restore host2");
		nap(0.3);
		hostctl("cut host2 0");
		/* On a busy machine, the rail may really have been up for long enough. */
		chances += now() - mended > PROBATION_SECONDS;
		nap(0.5);
		flow_await_rounds(1);
	}
	check(failovers() - before <= 2 * chances);
	check(failure_lines(near, "eth0") <= 1 + chances);
	check(failure_lines(far, "eth0") <= 1 + chances);
	flow_finish();
}

static void a_relapse_doubles_the_probation(void)
{
	begin_with_two_rails();
	flow_start(near, far, LIGHT_FLOW);
	move_away("cut host2 0");
	check(move_back() > PROBATION_SECONDS);
	move_away("cut host2 0");
	check(move_back() > 2 * PROBATION_SECONDS);
	flow_finish();
}

/* Each rail dies as soon as the other is mended, so each is needed while it is on probation. */
static void the_rails_take_turns_to_die(void)
{
	begin_with_two_rails();
	flow_start(near, far, LIGHT_FLOW);
	for (unsigned turn = 0; turn < 6; turn++) {
		hostctl("%s host2 %u", turn % 3 ? "cut" : "reject", turn % 2);
		await_traffic_only_on(!(turn % 2));
		hostctl("restore host2");
	}
	check(failovers() >= 6);
	flow_finish();
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(a_relapse_doubles_the_probation),
		CASE(a_flapping_rail_is_left_alone),
		CASE(a_mended_rail_is_striped_over_again),
		CASE(each_change_is_one_line),
		CASE(the_rails_take_turns_to_die),
		CASE(back_from_down),
		CASE(back_from_rejecting),
	};

	suite_keep_log_level();
	return suite_main(argc, argv, cases, COUNT_OF(cases), COUNT_OF(cases));
}
