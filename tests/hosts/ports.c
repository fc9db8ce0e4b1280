/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Every listener stays in the core's port range, so that a firewall can admit that and no more.
 * The cores lose a port when two processes bind it at once. This program interposes on listen(2)
 * to make that happen.
 */
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "rails.h"

#define LOW 7100
#define HIGH 7107
#define RANGE_SIZE (HIGH - LOW + 1)
#define DESCRIPTOR_LIMIT 256
#define FULL_LINE                                                                 \
	"cannot listen on %s: the port range 7100 to 7107 is full.*FI_(TCP|NET)_" \
	"PORT_LOW_RANGE and FI_(TCP|NET)_PORT_HIGH_RANGE"

/* In an actor: how many of its next listeners lose their port between bind and listen. */
static unsigned races_to_lose;

/* Listens as another process of the job would, until this one ends. */
static void take_port(const union address *address)
{
	const int on = 1, rival = socket(AF_INET, SOCK_STREAM, 0);

	must_system(rival);
	must_system(setsockopt(rival, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)));
	must_system(bind(rival, &address->any, address_size(address)));
	must_system(syscall(SYS_listen, rival, 1));
}

static bool read_tcp_name(int descriptor, union address *name)
{
	socklen_t size = sizeof(*name);

	*name = (union address){ 0 };
	return !getsockname(descriptor, &name->any, &size) &&
	       (name->any.sa_family == AF_INET || name->any.sa_family == AF_INET6);
}

int listen(int descriptor, int backlog)
{
	union address name;

	if (races_to_lose && read_tcp_name(descriptor, &name)) {
		races_to_lose--;
		take_port(&name);
	}
	return (int)syscall(SYS_listen, descriptor, backlog);
}

struct listeners {
	unsigned inside, outside;
};

static void count_step(struct node *node, void *argument)
{
	struct listeners *listeners = argument;

	for (int descriptor = 0; descriptor < DESCRIPTOR_LIMIT; descriptor++) {
		socklen_t size = sizeof(int);
		union address name;
		int listens = 0;

		if (!read_tcp_name(descriptor, &name))
			continue;
		must_system(getsockopt(descriptor, SOL_SOCKET, SO_ACCEPTCONN, &listens, &size));
		if (listens && address_port(&name) >= LOW && address_port(&name) <= HIGH)
			listeners->inside++;
		else if (listens)
			listeners->outside++;
	}
}

static void expect_listeners(struct actor *actor, unsigned inside, unsigned outside)
{
	struct listeners listeners = { 0 };

	actor_run(actor, count_step, &listeners, sizeof(listeners));
	check_equal(listeners.inside, inside);
	check_equal(listeners.outside, outside);
}

static void fill_step(struct node *node, void *host)
{
	for (uint16_t port = LOW; port <= HIGH; port++) {
		const union address address = address_parse(host, port);

		take_port(&address);
	}
}

static void fill_range(const char *host)
{
	struct actor *rival = actor_on("host1", host, 0);

	actor_order(rival, fill_step, host, strlen(host) + 1);
	actor_await(rival);
}

/* The harness checks that an endpoint has the port that it asked for. */
static void names_rails_and_wildcards_stay_inside(void)
{
	need_hosts(1, 3);
	set_parameter("RAILS", "eth1");
	set_parameter("STANDBY_RAILS", "eth2");
	expect_listeners(node_on("host1", "192.0.2.1", 0), 3, 0);
	expect_listeners(node_on("host1", "0.0.0.0", 0), 3, 0);
	during("the application names a port");
	expect_listeners(node_on("host1", "192.0.2.1", PORT), 2, 1);
}

static void lose_step(struct node *node, void *unused)
{
	races_to_lose = RANGE_SIZE - 1;
}

static void the_last_port_is_found_after_lost_races(void)
{
	struct actor *actor;

	need_hosts(1, 1);
	actor = actor_on("host1", "192.0.2.1", 0);
	actor_order(actor, lose_step, NULL, 0);
	open_endpoint(actor, NULL);
	expect_listeners(actor, RANGE_SIZE, 0);
}

struct attempt {
	union address address;
	int result;
};

static void attempt_step(struct node *node, void *argument)
{
	struct attempt *attempt = argument;
	const union address own = address_parse("192.0.2.1", 0);

	node_open_domain(node, &own);
	must(fixture_open_endpoint(&node->fixture));
	attempt->result =
		fi_setname(&node->ep->fid, &attempt->address, address_size(&attempt->address));
	close_object(node->ep);
}

/* full_lines is how often the actor must blame the range. */
static void expect_no_listener(const char *host, uint16_t port, int error, unsigned full_lines)
{
	struct actor *actor = actor_on("host1", host, port);
	struct attempt attempt = { .address = actor->address };

	during("listening at %s", address_text(&actor->address));
	actor_run(actor, attempt_step, &attempt, sizeof(attempt));
	check_equal(attempt.result, -error);
	check_equal(actor_logged(actor, FULL_LINE, "eth0"), full_lines);
}

static void only_a_full_range_is_blamed(void)
{
	need_hosts(1, 1);
	fill_range("192.0.2.1");
	expect_no_listener("192.0.2.1", 0, FI_EADDRINUSE, 1);
	expect_no_listener("0.0.0.0", 0, FI_EADDRINUSE, 1);
	expect_no_listener("192.0.2.1", LOW, FI_EADDRINUSE, 0);
	expect_no_listener("192.0.2.9", 0, FI_EADDRNOTAVAIL, 0);
}

static void a_rail_without_a_port_is_left_out(void)
{
	struct actor *actor;

	need_hosts(1, 2);
	fill_range("198.51.100.1");
	set_parameter("RAILS", "eth1");
	actor = node_on("host1", "192.0.2.1", 0);
	expect_listeners(actor, 1, 0);
	check_equal(actor_logged(actor, FULL_LINE, "eth1"), 1);
	check_equal(actor_logged(actor, "rail eth1 is left out"), 1);
}

static void a_job_stripes_and_fails_over_behind_firewalls(void)
{
	const struct rail_setting setting = { .regular = "eth1" };

	need_hosts(2, 2);
	hostctl("admit host1 %d-%d", LOW, HIGH);
	hostctl("admit host2 %d-%d", LOW, HIGH);
	hostctl("rate host2 200mbit");
	start_on_rails_at(0, setting, setting);
	flow_start(near, far, HEAVY_FLOW);
	eventually(flow_read(0).striped_bytes > 0);
	hostctl("cut host2 0");
	await_traffic_only_on(1);
	flow_finish();
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(names_rails_and_wildcards_stay_inside),
		CASE(the_last_port_is_found_after_lost_races),
		CASE(only_a_full_range_is_blamed),
		CASE(a_rail_without_a_port_is_left_out),
		CASE(a_job_stripes_and_fails_over_behind_firewalls),
	};
	const bool is_net = !strcmp(core_name(), "net");

	setenv(is_net ? "FI_NET_PORT_LOW_RANGE" : "FI_TCP_PORT_LOW_RANGE", LINE_TEXT(LOW), 1);
	setenv(is_net ? "FI_NET_PORT_HIGH_RANGE" : "FI_TCP_PORT_HIGH_RANGE", LINE_TEXT(HIGH), 1);
	suite_keep_log_level();
	return suite_main(argc, argv, cases, COUNT_OF(cases), COUNT_OF(cases));
}
