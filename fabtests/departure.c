/* What was sent survives its sender's silence, close or exit; and a fork does no harm. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rdma/fi_eq.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

#include "harness/script.h"

#define BURST 300

static void exit_without_closing(struct node *node, void *unused)
{
	exit(EXIT_SUCCESS);
}

/* The first burst waits for the dial. In the later ones, frames are corked to be coalesced. */
static void injects_need_no_further_call(void)
{
	struct actor *sender, *receiver;

	start_pair(&sender, &receiver, NULL);
	for (unsigned round = 0; round < 5; round++) {
		post(sender, SEND, receiver, BURST, .size = 8, .inject = true);
		post(receiver, RECEIVE, sender, BURST, .size = 8);
		finish(receiver);
		actor_await(receiver);
	}
}

/* The receiver posts its receives only after the sender has exited. */
static void outlive_sender(bool inject, bool closes)
{
	struct actor *sender, *receiver;

	start_pair(&sender, &receiver, NULL);
	post(sender, SEND, receiver, BURST, .size = 3000, .inject = inject);
	post(sender, SEND, receiver, BURST, .size = 8, .inject = inject);
	if (!inject)
		finish(sender);
	if (closes) {
		actor_dismiss(sender);
	} else {
		actor_order(sender, exit_without_closing, NULL, 0);
		actor_reap(sender, 0);
	}
	eventually(counters(receiver).connections == 0);
	post(receiver, RECEIVE, sender, BURST, .size = 3000);
	post(receiver, RECEIVE, sender, BURST, .size = 8);
	finish(receiver);
	expect_quiet(sender);
	expect_quiet(receiver);
}

static void sends_survive_close(void)
{
	outlive_sender(false, true);
}

static void sends_survive_exit(void)
{
	outlive_sender(false, false);
}

static void injects_survive_close(void)
{
	outlive_sender(true, true);
}

static void injects_survive_exit(void)
{
	outlive_sender(true, false);
}

static void linger_is_bounded(void)
{
	struct actor *sender, *receiver;

	set_parameter("LINGER", "300ms");
	set_parameter("SILENCE_TIMEOUT", "0");
	start_pair(&sender, &receiver, NULL);
	exchange(sender, receiver, 1, 8);
	actor_stop(receiver);
	post(sender, SEND, receiver, 10, .size = 8, .inject = true);
	actor_dismiss(sender);
	require(actor_logged(sender, PROVIDER_LINE), "sends were abandoned with no warning");
	actor_continue(receiver);
}

static void time_the_close(struct node *node, void *seconds)
{
	double started = now();

	node_close_endpoint(node);
	*(double *)seconds += now() - started;
}

/* Guards against waiting for the answer to a goodbye when nothing depends on it. */
static void an_idle_close_does_not_wait(void)
{
	const unsigned count = scaled(3, 10, 10);
	struct actor *stopped = start_node(NULL), *leavers[10];
	double seconds = 0;

	for (unsigned i = 0; i < count; i++) {
		leavers[i] = start_node(NULL);
		introduce(leavers[i], stopped);
		make_contact(leavers[i], stopped);
		expect_drained(leavers[i]);
	}
	actor_stop(stopped);
	for (unsigned i = 0; i < count; i++)
		actor_run(leavers[i], time_the_close, &seconds, sizeof(seconds));
	actor_continue(stopped);
	note("%u endpoints closed in %.2f s", count, seconds);
	check(seconds / count < (over_sockets() ? 0.4 : 0.8));
}

/* Guards against buffers being used after fi_close, by either side. */
static void close_with_work_in_flight(void)
{
	const struct node_options options = { .window = true };
	const unsigned rounds = scaled(2, 20, 300);
	struct actor *leaver, *stayer;

	allow_core_traffic();
	set_parameter("DIAL_TIMEOUT", over_sockets() ? "1s" : "3s");
	start_pair(&leaver, &stayer, &options);
	for (unsigned round = 0; round < rounds; round++) {
		exchange(leaver, stayer, 1, 8);
		post(leaver, RECEIVE, stayer, 8, .size = ALL_SIZES);
		post(stayer, SEND, leaver, 12, .size = ALL_SIZES);
		post(stayer, WRITE, leaver, WINDOW_SLOTS, .size = LARGE);
		post(leaver, SEND, stayer, 4, .size = LARGE);
		post(leaver, WRITE, stayer, WINDOW_SLOTS, .size = LARGE);
		watch(leaver, random_fraction() * 0.002);
		close_endpoint(leaver);
		settle(stayer);
		open_endpoint(leaver, &options);
		open_endpoint(stayer, &options);
		introduce(leaver, stayer);
		actor_await(leaver);
		actor_await(stayer);
	}
}

/* The receiver is the one side that can see a transfer begin. */
static void stop_sender_at_first_bytes(struct node *node, void *sender)
{
	for (double limit = now() + WAIT_SECONDS; !node_counters(node, ANY_RANK).direct_bytes;) {
		require(now() < limit, "no transfer began");
		/* Only progress: checking a finished transfer would give the rest time to end. */
		fi_cq_read(node->cq, NULL, 0);
	}
	must_system(kill(*(pid_t *)sender, SIGSTOP));
}

/* Guards against tcp and net of libfabric 1.17, which free a half answered read twice. */
static void close_in_the_middle_of_a_read(void)
{
	const size_t size = over_sockets() ? 12 * MIB : 2 * MIB;
	const unsigned count = 4;
	struct actor *receiver, *friend;

	set_parameter("LINGER", "50ms");
	start_pair(&receiver, &friend, NULL);
	for (size_t round = 0; round < scaled(2, 4, 50); round++) {
		struct actor *sender = start_node(NULL);

		introduce(sender, receiver);
		post(sender, SEND, receiver, count, .size = size);
		await_unexpected(receiver, count);
		post(receiver, RECEIVE, sender, count, .size = size);
		actor_order(receiver, stop_sender_at_first_bytes, &sender->process, sizeof(pid_t));
		watch(receiver, 0.02);
		open_endpoint(receiver, NULL);
		actor_await(receiver);
		actor_kill(sender);
	}
	introduce(receiver, friend);
	exchange(receiver, friend, SIZE_COUNT, ALL_SIZES);
	check(counters(receiver).breaks == 0);
}

/* The child runs the exit handlers, and must leave the parent's connections alone. */
static void fork_and_run_commands(struct node *node, void *unused)
{
	pid_t child = fork_dependent();
	int status;

	if (child == 0)
		exit(EXIT_SUCCESS);
	eventually(waitpid(child, &status, WNOHANG) == child);
	check(WIFEXITED(status));
	/* NOLINTNEXTLINE(cert-env33-c): system is what is being tested. */
	check(system("exit 3") == W_EXITCODE(3, 0));
}

static void fork_during_traffic(void)
{
	const unsigned rounds = scaled(2, 10, 200);
	struct actor *parent, *peer;

	start_pair(&parent, &peer, NULL);
	for (unsigned round = 0; round < rounds; round++) {
		post(parent, RECEIVE, peer, SIZE_COUNT, .size = ALL_SIZES);
		post(parent, SEND, peer, SIZE_COUNT, .size = ALL_SIZES);
		actor_order(parent, fork_and_run_commands, NULL, 0);
		post(peer, SEND, parent, SIZE_COUNT, .size = ALL_SIZES);
		post(peer, RECEIVE, parent, SIZE_COUNT, .size = ALL_SIZES);
		finish_both(parent, peer);
	}
	check(counters(parent).breaks == 0 && counters(peer).breaks == 0);
	expect_quiet(parent);
	expect_quiet(peer);
}

/* A failed check cannot call exit a second time, so these return whether all was as expected. */
static void *post_from_another_thread(void *argument)
{
	struct node *node = argument;
	static char byte;
	bool as_expected =
		!fi_tsend(node->ep, &byte, 1, NULL, node->peers[0], 0, &byte) &&
		!fi_read(node->ep, &byte, 1, NULL, node->peers[0], 0, WINDOW_KEY, &byte) &&
		!fi_trecv(node->ep, &byte, 1, NULL, FI_ADDR_UNSPEC, 0, 0, &byte) &&
		fi_tinject(node->ep, &byte, 1, node->peers[0], 0) == -FI_EOPBADSTATE;

	return as_expected ? node : NULL;
}

static ssize_t post_after_the_drain(void *argument, const char *text, size_t size)
{
	struct node *node = argument;
	void *result = NULL;
	pthread_t thread;

	if (!pthread_create(&thread, NULL, post_from_another_thread, node))
		pthread_join(thread, &result);
	_exit(!result ||
	      fi_tsend(node->ep, text, 1, NULL, node->peers[0], 0, node) != -FI_EOPBADSTATE);
}

/* exit flushes streams last of all, after the plug-in's destructor. */
static void exit_and_post(struct node *node, void *unused)
{
	FILE *last =
		fopencookie(node, "w", (cookie_io_functions_t){ .write = post_after_the_drain });

	check(last && fputc('.', last) != EOF);
	exit(EXIT_FAILURE);
}

/*
 * Mercury's server exits in one thread while another answers a call. An error there would turn an
 * orderly exit into an abort in many programs.
 */
static void other_threads_go_on_during_exit(void)
{
	struct actor *peer, *leaver;

	start_pair(&peer, &leaver, NULL);
	check_equal(peer->rank, 0);
	make_contact(leaver, peer);
	actor_order(leaver, exit_and_post, NULL, 0);
	actor_reap(leaver, 0);
	check_equal(counters(peer).unexpected_depth, 0);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(injects_need_no_further_call),
		CASE(sends_survive_close),
		CASE(sends_survive_exit),
		CASE(injects_survive_close),
		CASE(injects_survive_exit),
		CASE(linger_is_bounded),
		CASE(close_with_work_in_flight),
		CASE(close_in_the_middle_of_a_read),
		CASE(other_threads_go_on_during_exit),
		CASE(fork_during_traffic),
		CASE(an_idle_close_does_not_wait),
	};

	return suite_main(argc, argv, cases, COUNT_OF(cases), 2);
}
