/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A single copy names the sender by its process id. After the sender's offer has come, that id
 * here comes to mean another address space, with other bytes at the same address. A forked child
 * keeps the link's socket open, so the receiver has not heard of the change. It must not take those
 * bytes for the message.
 */
#include <linux/sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "harness/local.h"

/* Far from the mappings that a program gets by itself. */
#define BUFFER ((void *)0x200000000000)
#define IMPOSTOR_OPTION "--be-impostor"
#define READY "the impostor is ready"

static struct actor *sender, *receiver;

static void map_buffer(void)
{
	check(mmap(BUFFER, MIB, PROT_READ | PROT_WRITE,
		   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == BUFFER);
	memset(BUFFER, BLANK, MIB);
}

static void fill_buffer(struct node *node, void *unused)
{
	map_buffer();
	pattern_fill(BUFFER, MIB, pattern_of(node->rank, 1), 0);
}

static void do_nothing(void)
{
}

static void leave_an_offer(void)
{
	need_single_copy();
	start_pair(&sender, &receiver, NULL);
	exchange(sender, receiver, 1, MIB);
	check_equal(counters(receiver).shm_single_copy_bytes, MIB);
	actor_order(sender, fill_buffer, NULL, 0);
	post(sender, SEND, receiver, 1, .size = MIB, .buffer = BUFFER);
	await_unexpected(receiver, 1);
	leave_orphan(sender, do_nothing);
}

static void expect_no_success(void)
{
	post(receiver, RECEIVE, sender, 1, .size = MIB, .unchecked = true);
	check_equal(watch(receiver, 0.5).succeeded, 0);
	check_equal(counters(receiver).shm_single_copy_bytes, MIB);
	actor_kill(receiver);
}

static void run_impostor(struct node *node, void *unused)
{
	must_system(execl("/proc/self/exe", "impostor", IMPOSTOR_OPTION, NULL));
}

static void the_sender_runs_another_program(void)
{
	leave_an_offer();
	actor_order(sender, run_impostor, NULL, 0);
	eventually(actor_logged(sender, READY));
	expect_no_success();
	actor_kill(sender);
}

static void the_id_of_a_killed_sender_is_reused(void)
{
	pid_t id;
	struct clone_args with_that_id = { .exit_signal = SIGCHLD,
					   .set_tid = (uintptr_t)&id,
					   .set_tid_size = 1 };
	long impostor;

	leave_an_offer();
	id = sender->process;
	actor_kill(sender);
	map_buffer();
	impostor = syscall(SYS_clone3, &with_that_id, sizeof(with_that_id));
	if (impostor == 0) {
		alarm((unsigned)WAIT_SECONDS);
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		pause();
		_exit(0);
	}
	if (impostor < 0)
		skip("needs the privilege to choose a process id");
	expect_no_success();
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(the_sender_runs_another_program),
		CASE(the_id_of_a_killed_sender_is_reused),
	};

	if (argc == 2 && !strcmp(argv[1], IMPOSTOR_OPTION)) {
		map_buffer();
		fputs(READY "\n", stderr);
		nap(WAIT_SECONDS);
		return 0;
	}
	return local_main(argc, argv, cases, COUNT_OF(cases), 2);
}
