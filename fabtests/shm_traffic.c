/* SPDX-License-Identifier: BSD-2-Clause */
/* Processes of one host talk through shared memory, with no setting, whatever they do. */
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/local.h"

#define SENDERS 4

static const struct node_options sleepy = { .waiting = BY_SREAD, .window = true };
static struct actor *first, *second;

static void open_both(const struct node_options *options)
{
	open_endpoint(first, options);
	open_endpoint(second, options);
	introduce(first, second);
	finish_both(first, second);
}

static void work_in_shared_memory(void)
{
	use_everything(first, second);
	expect_shared_memory(first, second);
	expect_silence(first);
	expect_silence(second);
}

static void count_sockets(struct node *node, void *unused)
{
	check_equal(sockets_count(), 0);
	eventually(sockets_count_local() == 1);
}

static void await_sleep(const struct actor *actor)
{
	eventually(usage_of(actor->process).running_threads == 0);
}

/* Each message finds its receiver asleep in the kernel, so the sender has to wake it. */
static void wake_a_sleeper(void)
{
	for (unsigned round = 0; round < 5; round++) {
		post(second, RECEIVE, first, 1, .size = ALL_SIZES);
		actor_await(second);
		finish(second);
		await_sleep(second);
		post(first, SEND, second, 1, .size = ALL_SIZES);
		finish_both(first, second);
	}
}

static void carry_everything(enum waiting waiting)
{
	start_pair(&first, &second, &(struct node_options){ .waiting = waiting, .window = true });
	if (waiting != BY_POLLING)
		wake_a_sleeper();
	work_in_shared_memory();
	actor_run(first, count_sockets, NULL, 0);
}

static void everything_while_polling(void)
{
	carry_everything(BY_POLLING);
}

static void everything_while_sleeping_on_the_queue(void)
{
	carry_everything(BY_SREAD);
}

static void everything_while_sleeping_on_a_descriptor(void)
{
	carry_everything(BY_DESCRIPTOR);
}

static void everything_while_sleeping_on_a_counter(void)
{
	carry_everything(BY_COUNTER);
}

static void everything_between_processes_of_a_plain_user(void)
{
	first = actor_start();
	second = actor_start();
	become_user(first, ONE_USER);
	become_user(second, ONE_USER);
	open_both(&sleepy);
	work_in_shared_memory();
}

/* The harness checks each message's bytes against the sender and the number in its tag. */
static void receive_from_anyone(struct node *node, void *count)
{
	const struct batch batch = {
		.kind = RECEIVE, .rank = ANY_RANK, .count = 1, .size = LARGEST_SIZE
	};
	uint32_t next[RANK_LIMIT] = { 0 };

	for (unsigned i = 0; i < *(unsigned *)count; i++) {
		struct statistics stats;

		traffic_post(node, &batch);
		stats = traffic_settle(node);
		check_equal(stats.succeeded, 1);
		check_equal(stats.source, stats.sender);
		check_equal(stats.sequence, next[stats.sender]++);
	}
}

/* The odd senders have shared memory off, and so stand for those on other hosts. */
static void mix_senders(bool all_arrive_first)
{
	const unsigned each = scaled(1, 3, 50) * SIZE_COUNT;
	struct actor *receiver, *senders[SENDERS];
	unsigned total = SENDERS * each;

	allow_core_traffic();
	receiver = start_node(&sleepy);
	for (unsigned i = 0; i < SENDERS; i++) {
		set_parameter("SHM", i % 2 ? "0" : NULL);
		senders[i] = start_node(&sleepy);
		introduce(receiver, senders[i]);
	}
	actor_await(receiver);
	for (unsigned i = 0; i < SENDERS; i++) {
		post(senders[i], SEND, receiver, each, .size = ALL_SIZES,
		     .window = all_arrive_first ? 0 : 4);
		finish(senders[i]);
	}
	if (all_arrive_first)
		await_unexpected(receiver, total);
	actor_run(receiver, receive_from_anyone, &total, sizeof(total));
	for (unsigned i = 0; i < SENDERS; i++)
		(i % 2 ? expect_core : expect_shared_memory)(receiver, senders[i]);
	expect_drained(receiver);
	expect_silence(receiver);
}

static void wildcards_keep_the_order_of_each_sender(void)
{
	mix_senders(false);
}

static void wildcards_keep_the_order_of_unexpected_messages(void)
{
	mix_senders(true);
}

/* Whichever transport they came by, messages wait in one queue, in the order of their arrival. */
static void wildcards_take_the_oldest_message_of_either_transport(void)
{
	static const unsigned turns[] = { 0, 1, 1, 0, 0, 1, 0, 1 };
	struct actor *receiver, *senders[2];

	allow_core_traffic();
	start_pair(&receiver, &senders[0], &sleepy);
	set_parameter("SHM", "0");
	senders[1] = start_node(&sleepy);
	introduce(receiver, senders[1]);
	for (size_t i = 0; i < COUNT_OF(turns); i++) {
		post(senders[turns[i]], SEND, receiver, 1, .size = i % 3 ? 8 : LARGE);
		await_unexpected(receiver, i + 1);
	}
	for (size_t i = 0; i < COUNT_OF(turns); i++) {
		post_batch(receiver,
			   &(struct batch){
				   .kind = RECEIVE, .rank = ANY_RANK, .count = 1, .size = LARGE });
		check_equal(settle(receiver).source, senders[turns[i]]->rank);
	}
	finish_both(senders[0], senders[1]);
	expect_shared_memory(receiver, senders[0]);
	expect_core(receiver, senders[1]);
}

static uint64_t single_copied(struct actor *actor)
{
	return counters(actor).shm_single_copy_bytes;
}

static void long_transfers_take_a_single_copy(void)
{
	need_single_copy();
	start_pair(&first, &second, &sleepy);
	work_in_shared_memory();
	check(single_copied(first) > 0 && single_copied(second) > 0);
}

static void single_copy_is_turned_off(void)
{
	set_parameter("ZERO_COPY", "0");
	start_pair(&first, &second, &sleepy);
	work_in_shared_memory();
	check_equal(single_copied(first) + single_copied(second), 0);
}

static void single_copy_is_forbidden_from_the_start(void)
{
	first = actor_start();
	second = actor_start();
	forbid(first, SYS_process_vm_readv);
	forbid(second, SYS_process_vm_readv);
	open_both(&sleepy);
	work_in_shared_memory();
	check_equal(single_copied(first) + single_copied(second), 0);
}

/* The ban comes while transfers that were offered under the old conditions still wait. */
static void single_copy_is_forbidden_later(void)
{
	uint64_t before;

	need_single_copy();
	start_pair(&first, &second, &sleepy);
	use_everything(first, second);
	post(second, SEND, first, 8, .size = LARGEST_SIZE);
	await_unexpected(first, 8);
	before = single_copied(first);
	check(before > 0);
	forbid(first, SYS_process_vm_readv);
	post(first, RECEIVE, second, 8, .size = LARGEST_SIZE);
	work_in_shared_memory();
	check_equal(single_copied(first), before);
}

/* The actor goes on in a child, which is process 1 there. Its first process only waits for that. */
static void enter_pid_namespace(struct node *node, void *entered)
{
	pid_t child;
	int status;

	if (unshare(CLONE_NEWPID | CLONE_NEWNS) ||
	    mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL))
		return;
	child = fork();
	must_system(child);
	if (child) {
		eventually(waitpid(child, &status, WNOHANG) == child);
		_exit(status != 0);
	}
	must_system(prctl(PR_SET_PDEATHSIG, SIGKILL));
	*(bool *)entered = !mount("proc", "/proc", "proc", 0, NULL);
}

static struct actor *start_in_pid_namespace(void)
{
	struct actor *actor = actor_start();
	bool entered = false;

	actor_run(actor, enter_pid_namespace, &entered, sizeof(entered));
	if (!entered)
		skip("cannot make a pid namespace");
	return actor;
}

/* Each is process 1, so one that trusted its peer's number would read its own memory. */
static void both_are_in_pid_namespaces(void)
{
	first = start_in_pid_namespace();
	second = start_in_pid_namespace();
	open_both(&sleepy);
	work_in_shared_memory();
	check_equal(single_copied(first) + single_copied(second), 0);
}

/* The outer process has a number for the inner one, but not the other way round. */
static void one_is_in_a_pid_namespace(void)
{
	need_single_copy();
	first = start_in_pid_namespace();
	second = actor_start();
	open_both(&sleepy);
	work_in_shared_memory();
	check(single_copied(first) == 0 && single_copied(second) > 0);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(everything_while_polling),
		CASE(everything_while_sleeping_on_the_queue),
		CASE(everything_while_sleeping_on_a_descriptor),
		CASE(everything_while_sleeping_on_a_counter),
		CASE(everything_between_processes_of_a_plain_user),
		CASE(wildcards_keep_the_order_of_each_sender),
		CASE(wildcards_keep_the_order_of_unexpected_messages),
		CASE(wildcards_take_the_oldest_message_of_either_transport),
		CASE(long_transfers_take_a_single_copy),
		CASE(single_copy_is_turned_off),
		CASE(single_copy_is_forbidden_from_the_start),
		CASE(single_copy_is_forbidden_later),
		CASE(both_are_in_pid_namespaces),
		CASE(one_is_in_a_pid_namespace),
	};

	return local_main(argc, argv, cases, COUNT_OF(cases), 2);
}
