/* SPDX-License-Identifier: BSD-2-Clause */
/* Which rails two hosts use, when theirs differ, are standby rails, or are dead from the start. */
#include <string.h>

#include "harness/local.h"
#include "rails.h"

/* Every protocol, at a pace that costs little processor time. */
#define PACED_FLOW (&(struct flow_plan){ .size = ALL_SIZES, .pause = 0.02 })

static void start_with(const char *of_near, const char *of_far)
{
	start_on_rails((struct rail_setting){ .regular = of_near },
		       (struct rail_setting){ .regular = of_far });
}

/* The interface must be near's only working rail once eth0 is dark. */
static void go_on_over(size_t rail, const char *interface)
{
	check(!strcmp(flow_read(0).rails[rail].name, interface));
	hostctl("cut host2 0");
	await_traffic_only_on(rail);
	flow_finish();
}

static void only_one_further_rail_is_common(void)
{
	need_hosts(2, 3);
	hostctl("on host2 ip link delete eth1");
	start_with("eth1,eth2", "eth2");
	flow_start(near, far, PACED_FLOW);
	go_on_over(2, "eth2");
}

/* Paired by position, each transfer would go out on one network and come back on the other. */
static void rails_are_paired_by_address(void)
{
	need_hosts(2, 3);
	hostctl("rate host2 200mbit");
	hostctl("cut host2 1");
	start_with("eth1,eth2", "eth2,eth1");
	flow_start(near, far, HEAVY_FLOW);
	eventually(flow_read(0).striped_bytes > 0 && flow_read(1).striped_bytes > 0);
	check_equal(flow_read(0).rails[1].received_bytes + flow_read(1).rails[2].received_bytes, 0);
	go_on_over(2, "eth2");
}

static void auto_finds_the_rails(void)
{
	need_hosts(2, 2);
	start_with("auto", "auto");
	flow_start(near, far, LIGHT_FLOW);
	check(!*flow_read(0).rails[2].name);
	go_on_over(1, "eth1");
}

/* With no second path, all is as with one rail: an outage is waited out. */
static void use_the_only_path(void)
{
	flow_start(near, far, PACED_FLOW);
	flow_await_rounds(SIZE_COUNT / 2);
	check_equal(flow_read(0).breaks + flow_read(1).breaks, 0);
	hostctl("cut host2 0");
	nap(1.5);
	hostctl("restore host2");
	flow_await_rounds(2);
	check_equal(flow_read(0).rails[1].sent_bytes + flow_read(0).rails[1].received_bytes, 0);
	flow_finish();
}

static void the_peer_has_no_further_rail(void)
{
	need_hosts(2, 2);
	hostctl("on host2 ip link delete eth1");
	start_with("eth1", NULL);
	use_the_only_path();
}

static void the_further_rails_have_no_route_to_each_other(void)
{
	need_hosts(2, 3);
	hostctl("on host1 ip link delete eth2");
	hostctl("on host2 ip link delete eth1");
	start_with("eth1", "eth2");
	use_the_only_path();
}

/* A firewall's refusals on a rail that has never worked say nothing about the peer. */
static void the_further_rail_has_always_rejected(void)
{
	set_parameter("DIAL_TIMEOUT", "500ms");
	need_hosts(2, 2);
	hostctl("reject host1 1");
	start_with("eth1", "eth1");
	use_the_only_path();
}

static void first_contact_despite(const char *fault)
{
	begin_with_two_rails();
	hostctl("%s", fault);
	make_contact(near, far);
	use_everything(near, far);
	check_equal(rail_counters(near, 0).sent_bytes, 0);
	check(rail_counters(near, 1).sent_bytes > 0);
	check(failure_lines(near, "eth0") + failure_lines(far, "eth0") > 0);
}

static void first_contact_while_the_named_rail_is_dark(void)
{
	first_contact_despite("cut host2 0");
}

static void first_contact_while_the_own_rail_is_down(void)
{
	first_contact_despite("down host1 0");
}

static void both_dial_while_the_named_rail_is_dark(void)
{
	begin_with_two_rails();
	hostctl("cut host2 0");
	flow_start(near, far, LIGHT_FLOW);
	hostctl("restore host2");
	await_traffic_only_on(0);
	flow_finish();
}

static void expect_unused(size_t rail)
{
	for (unsigned side = 0; side < 2; side++) {
		struct fi_weft_rail_counters standby = flow_read(side).rails[rail];

		check_equal(standby.sent_bytes + standby.received_bytes + standby.connections, 0);
	}
}

/* A path is a standby path if either of its ends is. */
static void stand_by(struct rail_setting of_far)
{
	need_hosts(2, 2);
	start_on_rails((struct rail_setting){ .standby = "eth1" }, of_far);
	flow_start(near, far, PACED_FLOW);
	flow_await_rounds(SIZE_COUNT / 2);
	check(!flow_read(0).rails[0].standby && flow_read(0).rails[1].standby);
	expect_unused(1);
	hostctl("cut host2 0");
	await_traffic_only_on(1);
	hostctl("restore host2");
	await_traffic_only_on(0);
	check_equal(flow_read(0).striped_bytes + flow_read(1).striped_bytes, 0);
	flow_finish();
}

static void a_standby_rail_carries_nothing_until_it_is_needed(void)
{
	stand_by((struct rail_setting){ .standby = "eth1" });
}

static void one_standby_end_is_enough(void)
{
	stand_by((struct rail_setting){ .regular = "eth1" });
}

static void a_standby_rail_comes_after_every_other(void)
{
	const struct rail_setting setting = { .regular = "eth2", .standby = "eth1" };

	need_hosts(2, 3);
	start_on_rails(setting, setting);
	flow_start(near, far, LIGHT_FLOW);
	hostctl("cut host2 0");
	await_traffic_only_on(1);
	expect_unused(2);
	hostctl("cut host2 2");
	await_traffic_only_on(2);
	check(!strcmp(flow_read(0).rails[2].name, "eth1"));
	flow_finish();
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(the_peer_has_no_further_rail),
		CASE(the_further_rails_have_no_route_to_each_other),
		CASE(the_further_rail_has_always_rejected),
		CASE(a_standby_rail_carries_nothing_until_it_is_needed),
		CASE(one_standby_end_is_enough),
		CASE(a_standby_rail_comes_after_every_other),
		CASE(both_dial_while_the_named_rail_is_dark),
		CASE(first_contact_while_the_named_rail_is_dark),
		CASE(first_contact_while_the_own_rail_is_down),
		CASE(only_one_further_rail_is_common),
		CASE(rails_are_paired_by_address),
		CASE(auto_finds_the_rails),
	};

	suite_keep_log_level();
	return suite_main(argc, argv, cases, COUNT_OF(cases), 6);
}
