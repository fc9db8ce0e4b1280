/*
 * FI_OFI_WEFT_KEY_FILE: only holders of the key get a connection, whatever others have overheard,
 * and however many they are. With shared memory on, the strangers come that way first.
 */
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "harness/bare.h"
#include "harness/greeting.h"
#include "harness/local.h"
#include "support/key.h"

/* A hello's sixth byte is its kind, which has this bit if it is sealed. */
#define KIND_OFFSET 5
#define SEALED 0x80
#define TICKET_OFFSET 7
#define HELLO_SIZE 55
#define CRC_POLYNOMIAL 0x11021U

/* What the tcp cores send before a hello: their version, the kind of message, and its size. */
#define CORE_HEADER 32
#define CORE_REQUEST                \
	{                           \
		3, 0, 0, HELLO_SIZE \
	}
#define SERVER_DESCRIPTORS 100

static const struct node_options with_window = { .window = true };

static struct actor *start_with(const char *key)
{
	use_key(key);
	return start_node(&with_window);
}

/* The stranger's write and message reach nothing, and both sides say why. */
static void expect_refusal(struct actor *stranger, struct actor *server, const char *it_is_told,
			   const char *server_is_told)
{
	struct fi_weft_counters seen;
	struct statistics stats;

	make_known(stranger, server);
	post(stranger, SEND, server, 1, .size = 8);
	post(stranger, WRITE, server, 1, .size = 8);
	stats = expect_failures(stranger, server, 2, FI_EKEYREJECTED);
	check_equal(FI_WEFT_CAUSE(stats.prov_errno), FI_WEFT_KEY_MISMATCH);
	require(strstr(stats.text, it_is_told), "it is told \"%s\"", stats.text);
	check(actor_logged(stranger, "gave up on peer .*KEY_FILE.*%s", it_is_told) == 1);
	/* This runs at the default log level, where the repeats are not shown. */
	check(actor_logged(server, "refused a connection from %s: .*KEY_FILE.*%s",
			   shared_memory_is_on() ? "a process on this host" : "[0-9.:]+",
			   server_is_told) == 1);
	seen = counters(server);
	check(seen.key_refusals > 0);
	check(!seen.peers && !seen.accepts && !seen.unexpected_depth && !seen.rma_served);
}

static void another_key_is_refused(void)
{
	struct actor *server = start_with(JOB_KEY);

	expect_refusal(start_with(OTHER_KEY), server, "has another key", "has another key");
}

static void no_key_is_refused(void)
{
	struct actor *server = start_with(JOB_KEY);

	expect_refusal(start_with(NULL), server, "this process has none", "it has no key");
}

static void a_listener_without_a_key_is_not_talked_to(void)
{
	struct actor *server = start_with(NULL);

	expect_refusal(start_with(JOB_KEY), server, "it has no key", "this process has none");
}

static void a_mismatch_is_told_without_a_dial_timeout(void)
{
	struct actor *server = start_with(JOB_KEY), *stranger;

	set_parameter("DIAL_TIMEOUT", "never");
	stranger = start_with(OTHER_KEY);
	make_known(stranger, server);
	post(stranger, SEND, server, 1, .size = 8);
	await_line(stranger, "peer ", server, ".*has another key", WAIT_SECONDS);
	actor_kill(stranger);
}

static void holders_use_everything(void)
{
	struct actor *first = start_with(JOB_KEY), *second = start_with(JOB_KEY "\n");

	introduce(first, second);
	use_everything(first, second);
	(shared_memory_is_on() ? expect_shared_memory : expect_core)(first, second);
	expect_silence(first);
	expect_silence(second);
	check(!counters(first).key_refusals && !counters(second).key_refusals);
}

static void open_domain_step(struct node *node, void *result)
{
	union address address = address_parse(local_address(), 0);

	must(fixture_discover(&node->fixture, TEST_API,
			      fixture_hints(provider_name(), FI_EP_RDM, FI_MSG), &address));
	*(int *)result = fixture_open_domain(&node->fixture);
}

static void expect_no_domain(const char *path, int error, const char *flaw)
{
	struct actor *actor;
	int result = 0;

	set_parameter("KEY_FILE", path);
	actor = actor_start();
	actor_run(actor, open_domain_step, &result, sizeof(result));
	check_equal(result, error);
	check(actor_logged(actor, "KEY_FILE=\"%s\": .*%s", path, flaw) == 1);
	actor_kill(actor);
}

static void a_flawed_file_opens_no_domain(void)
{
	expect_no_domain("/no/such/key", -FI_ENOENT, "No such file");
	expect_no_domain(key_file("short\n", 6, 0600), -FI_EINVAL, "too short");
	expect_no_domain(key_file(JOB_KEY, strlen(JOB_KEY), 0644), -FI_EACCES,
			 "readable by others");
}

/* Somebody whom a holder dials, and who passes its hellos on to another. */
static struct {
	struct actor *actor;
	int listener, caller; /* for shared memory */
} tap;

static void tap_open(void)
{
	tap.actor = actor_start();
	if (shared_memory_is_on())
		tap.listener = local_listen(&tap.actor->address, geteuid());
	else
		actor_run(tap.actor, bare_listen, &tap.actor->address, sizeof(tap.actor->address));
}

static struct greeting greeting_of(const struct hello *hello)
{
	struct greeting greeting = { .size = hello->size };

	memcpy(greeting.bytes, hello->bytes, hello->size);
	return greeting;
}

static struct hello hello_of(const struct greeting *greeting)
{
	struct hello hello = { .size = HELLO_SIZE };

	memcpy(hello.bytes, greeting->bytes, HELLO_SIZE);
	return hello;
}

static struct greeting tap_take_dial(void)
{
	struct hello hello = { 0 };

	if (!shared_memory_is_on()) {
		actor_run(tap.actor, bare_take_dial, &hello, sizeof(hello));
		return greeting_of(&hello);
	}
	await_readable(tap.listener);
	must_system(tap.caller = accept(tap.listener, NULL, NULL));
	check_equal(send(tap.caller, "", 1, 0), 1); /* the invitation to greet */
	return receive_greeting(tap.caller);
}

static void tap_reject(struct greeting answer)
{
	struct hello hello = hello_of(&answer);

	if (!shared_memory_is_on()) {
		actor_run(tap.actor, bare_reject, &hello, sizeof(hello));
		return;
	}
	send_greeting(tap.caller, answer);
	close(tap.caller);
}

/* Returns the server's answer, and hangs up. */
static struct greeting tap_dial(const struct actor *server, struct greeting dial)
{
	struct hello hello = hello_of(&dial);
	struct greeting answer;
	int connection;

	if (!shared_memory_is_on()) {
		hello.address = server->address;
		actor_run(tap.actor, bare_try_dial, &hello, sizeof(hello));
		return greeting_of(&hello);
	}
	must_system(connection = local_connect(&server->address, geteuid()));
	check(local_is_invited(connection));
	send_greeting(connection, dial);
	answer = receive_greeting(connection);
	close(connection);
	return answer;
}

struct recording {
	struct greeting inquiry, challenge, dial, answer;
};

/* Relays a handshake, but for its last answer. */
static struct recording tap_record(const struct actor *server)
{
	struct recording recording;

	recording.inquiry = tap_take_dial();
	recording.challenge = tap_dial(server, recording.inquiry);
	require(!recording.inquiry.file_count && !recording.challenge.file_count,
		"memory is passed before the key is proven");
	tap_reject(recording.challenge);
	recording.dial = tap_take_dial();
	recording.answer = tap_dial(server, recording.dial);
	return recording;
}

/* Records a handshake that the server accepts. The dialer waits for the answer. */
static struct recording overhear(struct actor *dialer, struct actor *server)
{
	struct recording recording;

	tap_open();
	make_known(dialer, tap.actor);
	post(dialer, SEND, tap.actor, 1, .size = 8);
	/* The first answer tells the dialer under which name to dial. */
	tap_reject(tap_record(server).answer);
	recording = tap_record(server);
	check(counters(server).accepts == 1 && !counters(server).key_refusals);
	return recording;
}

static void expect_replay_to_fail(struct actor *server, const struct recording *recording)
{
	struct fi_weft_counters before = counters(server);
	struct greeting challenge;

	check(!(tap_dial(server, recording->dial).bytes[KIND_OFFSET] & SEALED));
	challenge = tap_dial(server, recording->inquiry);
	require(memcmp(challenge.bytes, recording->challenge.bytes, HELLO_SIZE) != 0,
		"the challenge is not fresh");
	check(!(tap_dial(server, recording->dial).bytes[KIND_OFFSET] & SEALED));
	check_equal(counters(server).key_refusals, before.key_refusals + 2);
	check_equal(counters(server).accepts, before.accepts);
}

static void a_replayed_dial_is_refused(void)
{
	struct actor *server = start_with(JOB_KEY), *dialer = start_with(JOB_KEY);
	struct recording recording = overhear(dialer, server);

	actor_kill(dialer);
	expect_replay_to_fail(server, &recording);
	/* Nor does the server's successor take it. */
	actor_kill(server);
	server = actor_succeed(server);
	open_endpoint(server, NULL);
	actor_await(server);
	expect_replay_to_fail(server, &recording);
	check_equal(counters(server).peers, 0);
	actor_kill(tap.actor);
}

static void a_replayed_challenge_is_not_answered(void)
{
	struct actor *server = start_with(JOB_KEY), *dialer;
	struct recording recording;

	set_parameter("DIAL_TIMEOUT", "never");
	dialer = start_with(JOB_KEY);
	recording = overhear(dialer, server);
	tap_reject(recording.challenge);
	/* Each time it starts afresh, and never comes to the dial proper. */
	for (int round = 0; round < 3; round++) {
		struct greeting again = tap_take_dial();

		check_equal(again.bytes[KIND_OFFSET], recording.inquiry.bytes[KIND_OFFSET]);
		check(memcmp(again.bytes, recording.inquiry.bytes, HELLO_SIZE) != 0);
		tap_reject(recording.challenge);
	}
	check_equal(counters(dialer).connections, 0);
	actor_kill(dialer);
	actor_kill(server);
	actor_kill(tap.actor);
}

static void accept_at_once_step(struct node *node, void *unused)
{
	sockets_accept_at_once();
}

/* Guards against sockets that the core has accepted, and keeps while it waits for their hello. */
static void mute_strangers_keep_nobody_out(void)
{
	const uint8_t dial[CORE_HEADER + HELLO_SIZE] = CORE_REQUEST;
	const size_t sizes[] = { 0, 1, CORE_HEADER, CORE_HEADER + 1, sizeof(dial) - 1 };
	struct actor *server, *friend;
	unsigned descriptors;

	need_sockets();
	need_core();
	server = start_with(JOB_KEY);
	friend = start_with(JOB_KEY);
	introduce(server, friend);
	limit_resource(server, RLIMIT_NOFILE, SERVER_DESCRIPTORS);
	actor_run(server, accept_at_once_step, NULL, 0);
	descriptors = usage_of(server->process).descriptors;
	for (size_t i = 0; i < 2 * SERVER_DESCRIPTORS * COUNT_OF(sizes); i++)
		must_system(send(sockets_dial(&server->address), dial, sizes[i % COUNT_OF(sizes)],
				 MSG_NOSIGNAL));
	/* The server accepts in order, so by then it has seen them all. */
	make_contact(friend, server);
	exchange(friend, server, 5, ALL_SIZES);
	eventually(usage_of(server->process).descriptors <= descriptors + 1);
	expect_silence(server);
}

/* As tap_dial, and over tcp many times as fast. */
static void flood_dial(const struct actor *server, struct greeting hello)
{
	uint8_t dial[CORE_HEADER + HELLO_SIZE] = CORE_REQUEST;
	int connection;

	if (shared_memory_is_on() || !over_sockets()) {
		tap_dial(server, hello);
		return;
	}
	memcpy(dial + CORE_HEADER, hello.bytes, HELLO_SIZE);
	connection = sockets_dial(&server->address);
	must_system(send(connection, dial, sizeof(dial), MSG_NOSIGNAL));
	await_readable(connection);
	close(connection);
}

/* Adds a multiple of the CRC's polynomial, so that the CRC stays right. factor is below 2^16. */
static void change_ticket(struct greeting *hello, uint32_t factor)
{
	uint32_t product = 0;

	for (unsigned bit = 0; bit < 16; bit++)
		product ^= (factor & 1U << bit) * CRC_POLYNOMIAL;
	for (unsigned i = 0; i < sizeof(product); i++)
		hello->bytes[TICKET_OFFSET + i] ^= (uint8_t)(product >> (24 - 8 * i));
}

/* Every other dial is a recorded inquiry, and the rest are forged ones. */
static void flood(const struct actor *server, struct greeting inquiry, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct greeting forged = inquiry;

		change_ticket(&forged, (uint32_t)i + 1);
		flood_dial(server, forged);
		flood_dial(server, inquiry);
	}
}

static void a_flood_of_dials_takes_no_memory(void)
{
	struct actor *server = start_with(JOB_KEY), *dialer = start_with(JOB_KEY), *friend;
	struct greeting inquiry = overhear(dialer, server).inquiry;
	const size_t count = scaled(10, 1000, 20000);
	size_t before, after;

	actor_kill(dialer);
	friend = start_with(JOB_KEY);
	introduce(server, friend);
	post(friend, SEND, server, 1, .size = 8);
	flood(server, inquiry, count / 5);
	await_unexpected(server, 1);
	before = usage_of(server->process).resident;
	flood(server, inquiry, count);
	after = usage_of(server->process).resident;
	note("%zu dials changed the server's memory by %zd KiB", 2 * count,
	     (ssize_t)(after - before) / (ssize_t)KIB);
	check(usage_is_distorted() || after < before + 100 * KIB);
	check_equal(counters(server).key_refusals, count + count / 5);
	check(counters(server).peers <= 2);
	post(server, RECEIVE, friend, 1, .size = 8);
	finish_both(server, friend);
	actor_kill(tap.actor);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(a_mismatch_is_told_without_a_dial_timeout),
		CASE(another_key_is_refused),
		CASE(no_key_is_refused),
		CASE(a_listener_without_a_key_is_not_talked_to),
		CASE(holders_use_everything),
		CASE(a_flawed_file_opens_no_domain),
		CASE(a_replayed_dial_is_refused),
		CASE(a_replayed_challenge_is_not_answered),
		CASE(mute_strangers_keep_nobody_out),
		CASE(a_flood_of_dials_takes_no_memory),
	};

	suite_keep_log_level();
	return suite_main(argc, argv, cases, COUNT_OF(cases), 4);
}
