/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A greeting passes files through a socket. A plain user may have only RLIMIT_NOFILE files in
 * transit, between all its processes, which a job whose ranks all dial at once can exceed.
 */
#include <errno.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "harness/local.h"

#define LIMIT 100
/* Two files for each would be more than LIMIT. */
#define STOPPED 55

static const struct node_options sleepy = { .waiting = BY_SREAD, .window = true };
static struct actor *dialer, *listener;
/* An actor's own pair of sockets, with files that have been sent and not yet received. */
static int transit[2];

/* Returns how many files could be sent. */
static void fill_transit(struct node *node, void *count)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(int))];
	} control = { .bytes = { 0 } };
	struct msghdr message = { .msg_iov = &(struct iovec){ "", 1 },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };

	control.header.cmsg_len = CMSG_LEN(sizeof(int));
	control.header.cmsg_level = SOL_SOCKET;
	control.header.cmsg_type = SCM_RIGHTS;
	memcpy(control.bytes + CMSG_LEN(0), &(int){ STDERR_FILENO }, sizeof(int));
	must_system(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, transit));
	while (sendmsg(transit[0], &message, 0) >= 0)
		++*(unsigned *)count;
	check_equal(errno, ETOOMANYREFS);
}

static void empty_transit(struct node *node, void *unused)
{
	while (recv(transit[1], &(char){ 0 }, 1, 0) > 0)
		continue;
}

static struct actor *start_plain_node(void)
{
	struct actor *actor = actor_start();

	/* Each case has a user of its own, and so has the count to itself. */
	become_user(actor, 20000 + getpid() % 40000);
	open_endpoint(actor, &sleepy);
	actor_await(actor);
	return actor;
}

/* Returns the side that can send no file. */
static struct actor *start_in_a_jam(bool at_the_dialer)
{
	struct actor *jammed;
	unsigned count = 0;

	dialer = start_plain_node();
	listener = start_plain_node();
	introduce(dialer, listener);
	actor_await(listener);
	jammed = at_the_dialer ? dialer : listener;
	limit_resource(jammed, RLIMIT_NOFILE, LIMIT);
	actor_run(jammed, fill_transit, &count, sizeof(count));
	return jammed;
}

static bool stays_local(bool at_the_dialer)
{
	struct actor *jammed = start_in_a_jam(at_the_dialer);

	post(dialer, SEND, listener, 1, .size = 8);
	eventually(counters(dialer).dials > 1);
	actor_run(jammed, empty_transit, NULL, 0);
	post(listener, RECEIVE, dialer, 1, .size = 8);
	finish_both(dialer, listener);
	expect_silence(dialer);
	expect_silence(listener);
	return counters(dialer).shm_connections;
}

/* The provider tries for about 2 s, so an attempt in which the case is held up tests nothing. */
static void a_passing_jam_is_waited_out(void)
{
	allow_core_traffic();
	for (int at_the_dialer = 0; at_the_dialer < 2; at_the_dialer++) {
		for (int attempt = 1; !stays_local(at_the_dialer); attempt++)
			require(attempt < 3, "the pair falls back at once");
	}
}

static void a_lasting_jam_leads_to_the_core(void)
{
	allow_core_traffic();
	for (int at_the_dialer = 0; at_the_dialer < 2; at_the_dialer++) {
		start_in_a_jam(at_the_dialer);
		make_contact(dialer, listener);
		use_everything(dialer, listener);
		expect_core(dialer, listener);
		expect_silence(dialer);
		expect_silence(listener);
		actor_dismiss_all();
	}
}

/* Guards against greetings that wait at stopped peers, and use up the application's allowance. */
static void dials_to_stopped_peers_cause_no_jam(void)
{
	struct actor *stopped[STOPPED];
	unsigned count = 0;

	dialer = start_plain_node();
	listener = start_plain_node();
	introduce(dialer, listener);
	limit_resource(dialer, RLIMIT_NOFILE, LIMIT);
	for (unsigned i = 0; i < STOPPED; i++) {
		stopped[i] = start_plain_node();
		actor_stop(stopped[i]);
		make_known(dialer, stopped[i]);
		post(dialer, SEND, stopped[i], 1, .size = 8);
	}
	eventually(counters(dialer).dials == STOPPED);
	post(dialer, SEND, listener, 1, .size = 8);
	post(listener, RECEIVE, dialer, 1, .size = 8);
	finish(listener);
	actor_await(listener);
	check_equal(counters(listener).shm_connections, 1);
	actor_run(dialer, fill_transit, &count, sizeof(count));
	check(count >= LIMIT);
	actor_kill(dialer);
	for (unsigned i = 0; i < STOPPED; i++)
		actor_kill(stopped[i]);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(a_passing_jam_is_waited_out),
		CASE(a_lasting_jam_leads_to_the_core),
		CASE(dials_to_stopped_peers_cause_no_jam),
	};

	return local_main(argc, argv, cases, COUNT_OF(cases), COUNT_OF(cases));
}
