/* SPDX-License-Identifier: BSD-2-Clause */
#include "rails.h"

struct actor *near, *far;

static void name_step(struct node *node, void *name)
{
	*(union address *)name = node_name(node);
}

static struct actor *start_one(const char *host, const char *address, unsigned port,
			       struct rail_setting setting)
{
	struct actor *actor;

	set_parameter("RAILS", setting.regular);
	set_parameter("STANDBY_RAILS", setting.standby);
	actor = node_on(host, address, port);
	actor_run(actor, name_step, &actor->address, sizeof(actor->address));
	return actor;
}

void start_on_rails_at(unsigned port, struct rail_setting of_near, struct rail_setting of_far)
{
	flow_prepare();
	near = start_one("host1", "192.0.2.1", port, of_near);
	far = start_one("host2", "192.0.2.2", port, of_far);
	introduce(near, far);
	actor_await(near);
	actor_await(far);
}

void start_on_rails(struct rail_setting of_near, struct rail_setting of_far)
{
	start_on_rails_at(PORT, of_near, of_far);
}

void begin_with_two_rails(void)
{
	const struct rail_setting setting = { .regular = "eth1" };

	need_hosts(2, 2);
	start_on_rails(setting, setting);
}

uint64_t failovers(void)
{
	return flow_read(0).failovers + flow_read(1).failovers;
}

static bool next_rounds_use_only(size_t rail)
{
	struct flow_reading before = flow_read(0), after;

	flow_await_rounds(2);
	after = flow_read(0);
	for (size_t i = 0; i < FLOW_RAILS; i++) {
		if ((after.rails[i].sent_bytes > before.rails[i].sent_bytes) != (i == rail) ||
		    (after.rails[i].received_bytes > before.rails[i].received_bytes) != (i == rail))
			return false;
	}
	return true;
}

void await_traffic_only_on(size_t rail)
{
	for (double limit = now() + WAIT_SECONDS; !next_rounds_use_only(rail);)
		require(now() < limit, "the traffic never moves to rail %zu", rail);
}

unsigned failure_lines(const struct actor *actor, const char *interface)
{
	return actor_logged(actor, "rail %s does not reach peer 192\\.0\\.2\\.[12]:70", interface);
}

unsigned recovery_lines(const struct actor *actor, const char *interface)
{
	return actor_logged(actor, "rail %s reaches peer 192\\.0\\.2\\.[12]:70.* again", interface);
}
