/* SPDX-License-Identifier: BSD-2-Clause */
/* Traffic goes on over another rail, however the active one dies, and only if it does. */
#include "harness/local.h"
#include "rails.h"

/* Takes about 4 s over two rails of 50 Mbit/s, so that a fault comes in the middle of it. */
#define LONG (48 * MIB)

/* The fault is never mended, so every later round has crossed the other rail. */
static void survive(const char *fault)
{
	begin_with_two_rails();
	hostctl("rate host2 200mbit");
	flow_start(near, far, HEAVY_FLOW);
	hostctl("%s", fault);
	flow_await_rounds(SIZE_COUNT / 2);
	check(failovers() > 0);
	check(flow_read(0).rails[0].failures + flow_read(1).rails[0].failures > 0);
	flow_finish();
	check(failure_lines(near, "eth0") + failure_lines(far, "eth0") > 0);
}

static void the_interface_goes_down(void)
{
	survive("down host1 0");
}

static void the_cable_is_pulled(void)
{
	survive("unplug host2 0");
}

static void the_rail_goes_dark(void)
{
	survive("cut host2 0");
}

static void one_direction_goes_dark(void)
{
	survive("cut host2 0 to");
}

/* The refusals must not be taken for proof that the peer is dead. */
static void the_rail_rejects(void)
{
	survive("reject host2 0");
}

/* Dials and probes are short, so they still get through. */
static void the_rail_loses_long_packets(void)
{
	survive("mtu host2 1000 0");
}

static void the_interface_is_deleted(void)
{
	survive("on host1 ip link delete eth0");
}

static void send_one(size_t size)
{
	post(far, RECEIVE, near, 1, .size = size);
	post(near, SEND, far, 1, .size = size);
}

/* Returns once a long message is under way on both rails. */
static void begin_striped_transfer(void)
{
	uint64_t before[2];

	begin_with_two_rails();
	hostctl("rate host2 50mbit");
	for (unsigned sent = 0; !counters(far).striped_bytes; sent++) {
		require(sent < 40, "nothing is striped");
		send_one(MIB);
		finish_both(near, far);
	}
	for (size_t rail = 0; rail < 2; rail++)
		before[rail] = rail_counters(far, rail).received_bytes;
	send_one(LONG);
	for (size_t rail = 0; rail < 2; rail++)
		eventually(watch(far, 0.01).pending &&
			   rail_counters(far, rail).received_bytes > before[rail] + MIB);
}

/* The rest of the message must come by reads too, and not by copies. */
static void interrupt_striped_transfer(const char *fault)
{
	begin_striped_transfer();
	hostctl("%s", fault);
	require(watch(far, 0).pending, "the transfer ended before the fault");
	hostctl("rate host2 off");
	finish_both(near, far);
	check_equal(counters(far).copied_bytes, 0);
	check(counters(far).direct_bytes > LONG);
	use_everything(near, far);
	expect_drained(near);
	expect_drained(far);
}

static void the_active_rail_goes_dark_under_a_striped_transfer(void)
{
	interrupt_striped_transfer("cut host2 0");
}

static void the_other_rail_goes_dark_under_a_striped_transfer(void)
{
	interrupt_striped_transfer("cut host2 1");
}

static void the_other_rail_rejects_under_a_striped_transfer(void)
{
	interrupt_striped_transfer("reject host1 1");
}

static void the_further_rail_outlasts_a_whole_outage(void)
{
	begin_with_two_rails();
	flow_start(near, far, LIGHT_FLOW);
	hostctl("cut host1 0");
	hostctl("cut host2 1");
	nap(2);
	hostctl("restore host2");
	await_traffic_only_on(1);
	flow_finish();
}

static void expect_no_failover(void)
{
	flow_await_rounds(4);
	check_equal(failovers(), 0);
	flow_finish();
	actor_expect_unlogged(near, " rail ");
	actor_expect_unlogged(far, " rail ");
}

/* Its kernel still takes connections and acknowledges bytes, until its buffers are full. */
static void a_stopped_peer_causes_no_failover(void)
{
	begin_with_two_rails();
	flow_start(near, far, &(struct flow_plan){ .size = ALL_SIZES, .pause = 0.02 });
	for (unsigned i = 0; i < 2; i++) {
		struct actor *stopped = i ? near : far;

		actor_stop(stopped);
		nap(1.5);
		actor_continue(stopped);
		flow_await_rounds(1);
	}
	check_equal(flow_read(0).breaks + flow_read(1).breaks, 0);
	expect_no_failover();
}

static void a_reset_is_redialed_on_the_same_rail(void)
{
	begin_with_two_rails();
	flow_start(near, far, LIGHT_FLOW);
	for (unsigned i = 0; i < 4; i++) {
		hostctl("reset host%u", 1 + i % 2);
		flow_await_rounds(2);
	}
	check(flow_read(0).breaks >= 4);
	check_equal(flow_read(0).rails[1].sent_bytes, 0);
	expect_no_failover();
}

/* With the named rail dark, the proof is a refusal on the rail that has worked since. */
static void a_death_is_proven_on_the_further_rail(void)
{
	set_parameter("DIAL_TIMEOUT", "1s");
	begin_with_two_rails();
	make_contact(near, far);
	hostctl("cut host2 0");
	exchange(near, far, 2, 8);
	actor_kill(far);
	post(near, SEND, far, 1, .size = LARGE);
	expect_failures(near, far, 1, FI_ECONNREFUSED);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(the_rail_loses_long_packets),
		CASE(a_stopped_peer_causes_no_failover),
		CASE(the_further_rail_outlasts_a_whole_outage),
		CASE(the_interface_goes_down),
		CASE(the_cable_is_pulled),
		CASE(the_rail_goes_dark),
		CASE(one_direction_goes_dark),
		CASE(the_rail_rejects),
		CASE(the_interface_is_deleted),
		CASE(the_active_rail_goes_dark_under_a_striped_transfer),
		CASE(the_other_rail_goes_dark_under_a_striped_transfer),
		CASE(the_other_rail_rejects_under_a_striped_transfer),
		CASE(a_reset_is_redialed_on_the_same_rail),
		CASE(a_death_is_proven_on_the_further_rail),
	};

	suite_keep_log_level();
	return suite_main(argc, argv, cases, COUNT_OF(cases), 5);
}
