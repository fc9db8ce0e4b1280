/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A greeting brings files to map, and one that could shrink or is too short would let its sender
 * end our process by SIGBUS. The case stands between two endpoints, and relays their real greetings
 * with other files. Each case also relays the real files, to show that only the change is refused.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness/greeting.h"
#include "harness/local.h"

#define ALL_SEALS (F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)

enum forgery {
	UNSEALED,
	SHRINKABLE,
	UNWRITABLE,
	EMPTY,
	TOO_SHORT,
	TOO_LONG,
	PLAIN_FILE,
	PIPE,
	MISSING,
	FORGERIES,
};

static struct actor *dialer, *server;
/* The case's end of the dialer's connection, and the greeting that came there. */
static int to_dialer;
static struct greeting dial;

static int memory_file(off_t size, int seals)
{
	int file = memfd_create("forged", MFD_CLOEXEC | MFD_ALLOW_SEALING);

	must_system(ftruncate(file, size));
	must_system(fcntl(file, F_ADD_SEALS, seals));
	return file;
}

/* A file that differs in one way from a sound one of this size. */
static int forge_file(enum forgery forgery, off_t size)
{
	int ends[2];

	switch (forgery) {
	case UNSEALED:
		return memory_file(size, 0);
	case SHRINKABLE:
		return memory_file(size, ALL_SEALS & ~F_SEAL_SHRINK);
	case UNWRITABLE:
		return memory_file(size, ALL_SEALS | F_SEAL_WRITE);
	case EMPTY:
		return memory_file(0, ALL_SEALS);
	case TOO_SHORT:
		return memory_file(size / 2, ALL_SEALS);
	case TOO_LONG:
		return memory_file(2 * size, ALL_SEALS);
	case PLAIN_FILE:
		ends[0] = fileno(tmpfile());
		must_system(ftruncate(ends[0], size));
		return ends[0];
	default:
		must_system(pipe(ends));
		return ends[0];
	}
}

static struct greeting forge(struct greeting greeting, size_t index, enum forgery forgery)
{
	struct stat status;

	during("forgery %d of file %zu", forgery, index);
	must_system(fstat(greeting.files[index], &status));
	if (forgery == MISSING)
		greeting.file_count = index;
	else
		greeting.files[index] = forge_file(forgery, status.st_size);
	return greeting;
}

/* Takes a dial at the server's name before the server opens, and leaves the dialer waiting. */
static void intercept_dial(void)
{
	int listener;

	dialer = start_node(NULL);
	server = actor_start();
	listener = local_listen(&server->address, geteuid());
	make_known(dialer, server);
	post(dialer, SEND, server, 1, .size = 8);
	await_readable(listener);
	to_dialer = accept(listener, NULL, NULL);
	close(listener);
	check_equal(send(to_dialer, "", 1, 0), 1); /* the invitation to greet */
	dial = receive_greeting(to_dialer);
	check_equal(dial.file_count, GREETING_FILES);
	open_endpoint(server, NULL);
	make_known(server, dialer);
	actor_await(server);
}

/* Returns the server's answer. The connection stays open if there is one. */
static struct greeting relay(struct greeting greeting)
{
	int connection = local_connect(&server->address, geteuid());
	struct greeting answer;

	must_system(connection);
	check(local_is_invited(connection));
	send_greeting(connection, greeting);
	answer = receive_greeting(connection);
	if (!answer.size)
		close(connection);
	return answer;
}

/* No knock gets past the case, so the two end by a kill rather than by a goodbye. */
static void expect_true_dial_to_pass(void)
{
	struct greeting answer = relay(dial);

	check_equal(answer.file_count, 1);
	send_greeting(to_dialer, answer);
	eventually(counters(dialer).shm_connections == 1);
	check_equal(counters(server).shm_connections, 1);
	actor_kill(dialer);
	actor_kill(server);
}

static void a_dial_with_a_forged_file_is_refused(void)
{
	struct usage before;

	intercept_dial();
	/* The first dial makes what the server keeps for all of them. */
	check_equal(relay(forge(dial, 0, MISSING)).size, 0);
	counters(server);
	before = usage_of(server->process);
	for (size_t index = 0; index < GREETING_FILES; index++) {
		for (enum forgery forgery = 0; forgery < FORGERIES; forgery++)
			check_equal(relay(forge(dial, index, forgery)).size, 0);
	}
	check_equal(counters(server).accepts, 0);
	check_equal(usage_of(server->process).descriptors, before.descriptors);
	check_equal(usage_of(server->process).shared_mappings, before.shared_mappings);
	expect_silence(server);
	expect_true_dial_to_pass();
}

static void a_dial_that_is_cut_short_is_refused(void)
{
	intercept_dial();
	for (struct greeting part = dial; --part.size;)
		check_equal(relay(part).size, 0);
	check_equal(counters(server).accepts, 0);
	expect_true_dial_to_pass();
}

/* The dialer hangs up, and delivers its message through the core. */
static void an_answer_with_a_forged_file_is_refused(void)
{
	allow_core_traffic();
	for (enum forgery forgery = 0; forgery < FORGERIES; forgery++) {
		intercept_dial();
		send_greeting(to_dialer, forge(relay(dial), 0, forgery));
		check_equal(receive_greeting(to_dialer).size, 0);
		post(server, RECEIVE, dialer, 1, .size = 8);
		finish_both(dialer, server);
		check_equal(counters(dialer).shm_sent_bytes, 0);
		check(counters(dialer).core_sent_bytes > 0);
		expect_silence(dialer);
		actor_dismiss_all();
	}
	intercept_dial();
	expect_true_dial_to_pass();
}

/* The kernel notes the user when a socket connects, so the case may be itself again afterwards. */
static void a_dial_by_another_user_is_refused(void)
{
	uid_t self = geteuid();
	int connection;

	intercept_dial();
	if (seteuid(OTHER_USER))
		skip("needs the privilege to change users");
	connection = local_connect(&server->address, self);
	must_system(seteuid(self));
	must_system(connection);
	send_greeting(connection, dial);
	check_equal(receive_greeting(connection).size, 0);
	check_equal(counters(server).accepts, 0);
	expect_true_dial_to_pass();
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(a_dial_with_a_forged_file_is_refused),
		CASE(a_dial_that_is_cut_short_is_refused),
		CASE(an_answer_with_a_forged_file_is_refused),
		CASE(a_dial_by_another_user_is_refused),
	};

	return local_main(argc, argv, cases, COUNT_OF(cases), 2);
}
