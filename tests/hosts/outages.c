/* Only a refused connection fails a peer quickly. Any other outage is reported and survived. */
#include "hosts.h"

#define MESSAGES 5

static struct actor *near, *far;

static void begin(const char *silence_timeout, bool connected)
{
	set_parameter("DIAL_TIMEOUT", "500ms");
	set_parameter("SILENCE_TIMEOUT", silence_timeout);
	pair_on_hosts(&near, &far);
	if (connected)
		make_contact(near, far);
}

static void send_messages(void)
{
	post(near, SEND, far, MESSAGES, .size = ALL_SIZES, .flags = FI_DELIVERY_COMPLETE);
}

/* The sends must stay pending for many dial timeouts, and for longer than ARP takes to give up. */
static void survive_outage(void)
{
	struct statistics stats;

	send_messages();
	stats = watch(near, 5);
	require(stats.pending == MESSAGES, "the outage was not survived: %s", stats.text);
}

static void receive_messages(void)
{
	post(far, RECEIVE, near, MESSAGES, .size = ALL_SIZES);
	finish_both(near, far);
	check(!actor_logged(near, "gave up") && !actor_logged(far, "gave up"));
}

static void an_outage_is_reported_and_survived(void)
{
	begin("20s", true);
	hostctl("cut host2");
	send_messages();
	note("warned after %.1f s", await_line(near, "peer ", far, " is not answering", 15));
	hostctl("restore host2");
	receive_messages();
}

/* Without an address, every dial fails at once with EADDRNOTAVAIL. */
static void remove_address(bool connected)
{
	begin("60s", connected);
	hostctl("on host1 ip address del 192.0.2.1/24 dev eth0");
	hostctl("reset host1");
	survive_outage();
	hostctl("on host1 ip address add 192.0.2.1/24 dev eth0");
	receive_messages();
}

static void the_local_address_is_removed(void)
{
	remove_address(true);
}

static void the_local_address_is_removed_before_contact(void)
{
	remove_address(false);
}

static void the_local_interface_is_down(void)
{
	begin("60s", true);
	hostctl("on host1 ip link set eth0 down");
	hostctl("reset host1");
	survive_outage();
	hostctl("on host1 ip link set eth0 up");
	receive_messages();
}

/* connect(2) fails with EACCES. */
static void the_route_is_prohibited(void)
{
	begin("60s", false);
	hostctl("on host1 ip route add prohibit 192.0.2.2");
	survive_outage();
	hostctl("on host1 ip route del prohibit 192.0.2.2");
	receive_messages();
}

/* As a proxy does whose server is away: the connection is made, and its first bytes are reset. */
static void handshakes_are_reset(void)
{
	begin("60s", false);
	hostctl("on host2 nft 'table inet firewall { chain input { type filter hook input "
		"priority 0; tcp flags & psh == psh reject with tcp reset; }; }'");
	survive_outage();
	require(counters(near).dials > 1, "no handshake was reset, so nothing was tested");
	hostctl("restore host2");
	receive_messages();
}

/* A firewall's reset cannot be distinguished from a port with no listener. */
static void a_refusal_is_proof(void)
{
	double started;

	begin("60s", false);
	hostctl("firewall host2 reset");
	started = now();
	send_messages();
	expect_failures(near, far, MESSAGES, FI_ECONNREFUSED);
	check(now() - started < 10);
}

static void no_route_is_reported_at_once(void)
{
	set_parameter("DIAL_TIMEOUT", "500ms");
	need_hosts(2, 1);
	hostctl("on host2 ip address add 198.51.100.2/24 dev eth0");
	near = node_on("host1", "192.0.2.1", PORT);
	far = node_on("host2", "198.51.100.2", PORT);
	introduce(near, far);
	send_messages();
	await_line(near, "no route to peer ", far, " from .*eth0", 5);
	check(watch(near, 2).pending == MESSAGES);
	check(actor_logged(near, "no route") == 1);
	hostctl("on host1 ip route add 198.51.100.0/24 dev eth0");
	receive_messages();
}

/* The route exists, and ARP gives up after 3 s. */
static void an_absent_host_is_reported_soon(void)
{
	begin("60s", false);
	hostctl("cut host2");
	send_messages();
	await_line(near, "no route to peer ", far, " from .*eth0", 12);
	hostctl("restore host2");
	receive_messages();
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(an_outage_is_reported_and_survived),
		CASE(the_local_address_is_removed),
		CASE(the_local_address_is_removed_before_contact),
		CASE(the_local_interface_is_down),
		CASE(the_route_is_prohibited),
		CASE(handshakes_are_reset),
		CASE(a_refusal_is_proof),
		CASE(no_route_is_reported_at_once),
		CASE(an_absent_host_is_reported_soon),
	};

	suite_keep_log_level();
	return suite_main(argc, argv, cases, COUNT_OF(cases), COUNT_OF(cases));
}
