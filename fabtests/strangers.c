/* A foreign client that connects to an endpoint's TCP port does no harm, and is logged. */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "harness/bare.h"
#include "harness/script.h"

/* Every version of the protocol begins its hello with four bytes of magic and then its number. */
#define VERSION_OFFSET 4

static struct actor *server, *friend;

static void begin(void)
{
	start_pair(&server, &friend, NULL);
	make_contact(server, friend);
	expect_drained(server);
}

/* The old connection is untouched, and a new one can be made. */
static void check_unharmed(void)
{
	struct actor *newcomer = start_node(NULL);

	introduce(server, newcomer);
	exchange(newcomer, server, 5, ALL_SIZES);
	exchange(server, friend, 5, ALL_SIZES);
	check(counters(server).breaks == 0 && counters(server).connections == 2);
}

/*
 * Gets the stranger a valid hello, by making a new endpoint dial it. Returns that endpoint's actor.
 */
static struct actor *overhear(struct actor *stranger, struct hello *hello)
{
	struct actor *dialer = start_node(NULL);

	actor_run(stranger, bare_listen, &stranger->address, sizeof(stranger->address));
	make_known(dialer, stranger);
	post(dialer, SEND, stranger, 1, .size = 8);
	actor_run(stranger, bare_take_dial, hello, sizeof(*hello));
	hello->address = server->address;
	return dialer;
}

/* The stranger relays hellos between two endpoints, and raises the version in each. */
static void another_wire_version(void)
{
	struct actor *stranger = actor_start(), *dialer;
	struct hello hello = { 0 };
	struct statistics stats;

	begin();
	dialer = overhear(stranger, &hello);
	hello.bytes[VERSION_OFFSET]++;
	actor_run(stranger, bare_dial, &hello, sizeof(hello));
	check(actor_logged(server, PROVIDER_LINE ".*version") == 1);

	require(hello.size > VERSION_OFFSET, "the rejection gives no reason");
	hello.bytes[VERSION_OFFSET]++;
	/* If its CRC were still that of our version, it would count as damaged. */
	hello.bytes[hello.size - 1]++;
	actor_run(stranger, bare_reject, &hello, sizeof(hello));
	stats = settle(dialer);
	require(FI_WEFT_CAUSE(stats.prov_errno) == FI_WEFT_VERSION && strstr(stats.text, "version"),
		"the send ended with \"%s\"", stats.text);
	actor_kill(stranger);
	check_unharmed();
}

static void broken_hellos(void)
{
	struct actor *stranger = actor_start();
	struct hello whole = { 0 };

	begin();
	actor_kill(overhear(stranger, &whole));
	for (size_t size = 0; size < whole.size; size += scaled(9, 1, 1)) {
		struct hello half = whole, junk = whole;

		half.size = size;
		actor_run(stranger, bare_dial, &half, sizeof(half));
		pattern_fill(junk.bytes, junk.size, pattern_of(0, size), 0);
		actor_run(stranger, bare_dial, &junk, sizeof(junk));
	}
	check(actor_logged(server, PROVIDER_LINE ".*hello") > 0);
	actor_kill(stranger);
	check_unharmed();
}

/* Captures the first bytes that a real dial writes to its socket, the core's header included. */
static size_t overhear_stream(char *bytes, size_t limit)
{
	struct actor *decoy = actor_start(), *dialer = start_node(NULL);
	struct pollfd wait = { .fd = decoy->port_holder, .events = POLLIN };
	ssize_t size;

	must_system(listen(wait.fd, 1));
	make_known(dialer, decoy);
	post(dialer, SEND, decoy, 1, .size = 8);
	check(poll(&wait, 1, (int)(WAIT_SECONDS * 1000)) == 1);
	wait.fd = accept(wait.fd, NULL, NULL);
	check(poll(&wait, 1, (int)(WAIT_SECONDS * 1000)) == 1);
	size = recv(wait.fd, bytes, limit, 0);
	check(size > 0);
	actor_kill(dialer);
	close(wait.fd);
	return size;
}

static int say(const void *bytes, size_t size)
{
	int connection = sockets_dial(&server->address);

	must_system(send(connection, bytes, size, MSG_NOSIGNAL));
	return connection;
}

/* Connections are accepted in order, so once the server hangs up on this one it has seen all. */
static void await_backlog(void)
{
	static const char zeros[256];
	struct pollfd wait = { .fd = say(zeros, sizeof(zeros)), .events = POLLIN };

	check(poll(&wait, 1, (int)(WAIT_SECONDS * 1000)) == 1);
	close(wait.fd);
}

/* Checks the server while the connections are open, and that closing them frees its descriptors. */
static void check_unharmed_by(const int *connections, size_t count, unsigned descriptors)
{
	check_unharmed();
	for (size_t i = 0; i < count; i++)
		close(connections[i]);
	await_backlog();
	if (!strcmp(core_name(), "net")) {
		note("not checked on this core: that stalled dials are let go");
		return;
	}
	/* From libfabric 1.18 on, tcp forgets a dial that stalls right after its own header. */
	if (fi_version() >= FI_VERSION(1, 18))
		descriptors++;
	/* One more is the newcomer's. */
	eventually(usage_of(server->process).descriptors <= descriptors + 1);
}

static void junk_and_silence(void)
{
	static const char request[] = "GET / HTTP/1.0\r\n\r\n";
	unsigned descriptors;
	int connections[41];
	size_t count = 0;
	char junk[4096];

	need_sockets();
	begin();
	descriptors = usage_of(server->process).descriptors;
	for (uint32_t i = 0; i < 20; i++) {
		pattern_fill(junk, sizeof(junk), pattern_of(i, ~i), 0);
		connections[count++] = say(junk + 16, 1 + (size_t)i * i * 10);
		close(say(junk, sizeof(junk)));
		connections[count++] = say("", 0);
	}
	connections[count++] = say(request, sizeof(request) - 1);
	check_unharmed_by(connections, count, descriptors);
}

/* Guards against a read that blocks for the rest, and against an end that goes unnoticed. */
static void half_a_dial(void)
{
	unsigned descriptors;
	char dial[512];
	int stalled[sizeof(dial)];
	size_t size;

	need_sockets();
	begin();
	size = overhear_stream(dial, sizeof(dial));
	descriptors = usage_of(server->process).descriptors;
	/* So that each of these has ended, and is not stalled, when the server first looks. */
	actor_stop(server);
	for (size_t part = 0; part < size; part++)
		close(say(dial, part));
	actor_continue(server);
	await_backlog();
	eventually(usage_of(server->process).descriptors <= descriptors);
	for (size_t part = 1; part < size; part++)
		stalled[part] = say(dial, part);
	check_unharmed_by(stalled + 1, size - 1, descriptors);
}

/* ofi_rxm dials again for as long as one tries to send. */
static void send_by_rxm(struct node *node, void *address)
{
	union address own = address_parse(local_address(), 0);
	struct fi_av_attr av_attr = { 0 };
	struct fi_cq_attr cq_attr = { .format = FI_CQ_FORMAT_TAGGED };
	struct fi_info *hints;
	char provider[64];

	snprintf(provider, sizeof(provider), "%s;ofi_rxm", core_name());
	hints = fixture_hints(provider, FI_EP_RDM, FI_MSG);
	hints->domain_attr->mr_mode = CORE_MR_MODE;
	must(fixture_discover(&node->fixture, TEST_API, hints, &own));
	must(fixture_open_domain(&node->fixture));
	must(fixture_open_queues(&node->fixture, &av_attr, &cq_attr));
	must(fixture_open_endpoint(&node->fixture));
	must(fixture_bind(&node->fixture, 0));
	must(fi_enable(node->ep));
	node_insert(node, 0, address, 0);
	eventually(fi_inject(node->ep, "rxm", 3, node->peers[0]) == 0);
	fail("ofi_rxm was given a connection");
}

static void an_rxm_client(void)
{
	struct actor *stranger;

	begin();
	must_system(setenv("FI_UNIVERSE_SIZE", "16", 1));
	stranger = actor_start();
	actor_order(stranger, send_by_rxm, &server->address, sizeof(server->address));
	eventually(actor_logged(server, PROVIDER_LINE ".*own ofi_rxm") || actor_is_idle(stranger));
	check_unharmed();
	actor_kill(stranger);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(another_wire_version), CASE(broken_hellos), CASE(junk_and_silence),
		CASE(half_a_dial),          CASE(an_rxm_client),
	};

	return suite_main(argc, argv, cases, COUNT_OF(cases), 2);
}
