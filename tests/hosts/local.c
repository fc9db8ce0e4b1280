/* SPDX-License-Identifier: BSD-2-Clause */
/* Shared memory joins the processes of one network namespace, and no others. */
#include "harness/local.h"
#include "hosts.h"

/*
 * A dial from a peer that is not yet inserted starts address probes. The tcp core warns of one that
 * is abandoned, which would break the silence.
 */
static void introduce_and_wait(struct actor *first, struct actor *second)
{
	introduce(first, second);
	finish_both(first, second);
}

static void expect_silent_core(struct actor *first, struct actor *second)
{
	introduce_and_wait(first, second);
	make_contact(first, second);
	exchange(first, second, SIZE_COUNT, ALL_SIZES);
	expect_core(first, second);
	expect_silence(first);
	expect_silence(second);
}

/* The hosts share their files, their users and their process ids. */
static void one_endpoint_has_local_and_remote_peers(void)
{
	struct actor *hub, *neighbour;

	need_hosts(2, 1);
	hub = node_on("host1", "192.0.2.1", PORT);
	neighbour = node_on("host1", "192.0.2.1", PORT + 1);
	introduce_and_wait(hub, neighbour);
	use_everything(hub, neighbour);
	expect_silent_core(hub, node_on("host2", "192.0.2.2", PORT));
	expect_silent_core(node_on("host2", "192.0.2.2", PORT + 1), hub);
	use_everything(hub, neighbour);
	expect_shared_memory(hub, neighbour);
}

static void a_container_is_another_host(void)
{
	struct actor *outside;

	need_hosts(1, 1);
	hostctl("container host1");
	outside = node_on("host1", "192.0.2.1", PORT);
	expect_silent_core(node_on("host1-box", INSIDE, PORT), outside);
}

/* Every container has the same addresses, so a name must lead to the process in one's own. */
static void equal_addresses_in_two_containers_stay_apart(void)
{
	static const char *const boxes[] = { "host1-box", "host2-box" };
	struct actor *pairs[2][2];

	need_hosts(2, 1);
	for (unsigned box = 0; box < 2; box++) {
		hostctl("container host%u", box + 1);
		for (unsigned i = 0; i < 2; i++)
			pairs[box][i] = node_on(boxes[box], INSIDE, PORT + i);
		introduce(pairs[box][0], pairs[box][1]);
	}
	for (unsigned box = 0; box < 2; box++) {
		use_everything(pairs[box][0], pairs[box][1]);
		expect_shared_memory(pairs[box][0], pairs[box][1]);
	}
}

/* Both listen on every address, and on the same port. */
static void a_wildcard_listener_takes_no_dial_for_another_host(void)
{
	struct actor *dialer, *near, *far;

	need_hosts(2, 1);
	near = node_on("host1", "0.0.0.0", PORT);
	far = node_on("host2", "0.0.0.0", PORT);
	dialer = node_on("host1", "192.0.2.1", PORT + 1);
	near->address = address_parse("192.0.2.1", PORT);
	far->address = address_parse("192.0.2.2", PORT);
	expect_silent_core(dialer, far);
	check_equal(counters(near).accepts, 0);
	introduce(dialer, near);
	make_contact(dialer, near);
	use_everything(dialer, near);
	expect_shared_memory(dialer, near);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(one_endpoint_has_local_and_remote_peers),
		CASE(a_container_is_another_host),
		CASE(equal_addresses_in_two_containers_stay_apart),
		CASE(a_wildcard_listener_takes_no_dial_for_another_host),
	};

	return local_main(argc, argv, cases, COUNT_OF(cases), 2);
}
