/* SPDX-License-Identifier: BSD-2-Clause */
/* Local peers that are idle cost no wake-ups, next to no system calls, and little memory. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "harness/local.h"

#define PEERS 4
#define QUIET_SECONDS 2.5
#define POLLS 200000
#define MEMORY_FOR_A_PEER (32 * KIB)

static const struct node_options sleepy = { .waiting = BY_SREAD };
static struct actor *hub, *peers[PEERS];

static void begin(const struct node_options *options)
{
	hub = start_node(options);
	for (unsigned i = 0; i < PEERS; i++) {
		peers[i] = start_node(&sleepy);
		introduce(hub, peers[i]);
		exchange(hub, peers[i], 3, 8);
		expect_drained(peers[i]);
	}
	expect_drained(hub);
}

/* No thread of the process was running at either end of the time, and none ran in between. */
static bool stays_asleep(const struct actor *actor)
{
	struct usage before = usage_of(actor->process), after;

	nap(QUIET_SECONDS);
	after = usage_of(actor->process);
	return !before.running_threads && !after.running_threads &&
	       before.context_switches == after.context_switches;
}

/* The provider looks for memory to give back every 2 s, but only until it has found none. */
static void expect_sleep(void)
{
	for (int attempt = 1; !stays_asleep(hub); attempt++)
		require(attempt < 8, "the process keeps waking up");
}

static void a_process_that_makes_no_call_never_wakes(void)
{
	begin(NULL);
	expect_sleep();
	check_equal(counters(hub).shm_connections, PEERS);
}

static void a_sleeping_wait_wakes_only_for_its_message(void)
{
	begin(&sleepy);
	post_batch(hub,
		   &(struct batch){ .kind = RECEIVE, .rank = ANY_RANK, .count = 1, .size = 8 });
	finish(hub);
	expect_sleep();
	post(peers[0], SEND, hub, 1, .size = 8);
	finish_both(peers[0], hub);
	check_equal(counters(hub).shm_connections, PEERS);
}

#ifdef __x86_64__
/* While this says so, the kernel turns the thread's system calls into SIGSYS. */
static volatile char dispatch;

/* Lets system calls through again, and steps back so that this one is made after all. */
static void let_call_through(int signal, siginfo_t *info, void *context)
{
	const int instruction_size = 2;

	dispatch = SYSCALL_DISPATCH_FILTER_ALLOW;
	((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] -= instruction_size;
}

static void read_clock(struct node *node)
{
	now();
}

static void poll_in_vain(struct node *node)
{
	struct fi_cq_tagged_entry entry;

	check_equal(fi_cq_read(node->cq, &entry, 1), -FI_EAGAIN);
}

static bool makes_system_call(void (*action)(struct node *node), struct node *node)
{
	bool made;

	dispatch = SYSCALL_DISPATCH_FILTER_BLOCK;
	action(node);
	made = dispatch == SYSCALL_DISPATCH_FILTER_ALLOW;
	dispatch = SYSCALL_DISPATCH_FILTER_ALLOW;
	return made;
}

/* Counts the polls that make any system call. Leaves the count at -1 if they cannot be told. */
static void count_costly_polls(struct node *node, void *argument)
{
	struct sigaction action = { .sa_sigaction = let_call_through, .sa_flags = SA_SIGINFO };
	int *count = argument;

	must_system(sigaction(SIGSYS, &action, NULL));
	if (prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, 0, 0, &dispatch) ||
	    makes_system_call(read_clock, node))
		return;
	*count = 0;
	for (int i = 0; i < POLLS; i++)
		*count += makes_system_call(poll_in_vain, node);
}
#else
static void count_costly_polls(struct node *node, void *argument)
{
}
#endif

static int costly_polls(void)
{
	int count = -1;

	begin(NULL);
	actor_run(hub, count_costly_polls, &count, sizeof(count));
	if (count < 0)
		skip("needs x86-64, Linux 5.11, and a clock that takes no system call");
	note("%d of %d polls made a system call", count, POLLS);
	return count;
}

/* New connections are looked for once a millisecond, which is once in thousands of polls. */
static void an_idle_poll_makes_no_system_call(void)
{
	need_sockets();
	check(costly_polls() < POLLS / 100);
	check_equal(counters(hub).shm_connections, PEERS);

	/* This shows that the count is true: the core's sockets take a system call to poll. */
	set_parameter("SHM", "0");
	check(costly_polls() > POLLS / 2);
}

static size_t shared_bytes(const struct actor *actor)
{
	return usage_of(actor->process).shared_resident;
}

static void await_shrinking(const struct actor *actor, size_t peer_count)
{
	for (double limit = now() + WAIT_SECONDS;
	     shared_bytes(actor) > peer_count * MEMORY_FOR_A_PEER; nap(0.1))
		require(now() < limit, "%zu KiB stay shared", shared_bytes(actor) / KIB);
}

/* Without single copies, long messages pass through the rings too, and make them grow. */
static void rings_shrink_when_idle(void)
{
	begin(&sleepy);
	check(shared_bytes(hub) > 0 && shared_bytes(hub) <= PEERS * MEMORY_FOR_A_PEER);
	forbid(hub, SYS_process_vm_readv);
	for (unsigned i = 0; i < PEERS; i++)
		forbid(peers[i], SYS_process_vm_readv);
	/* The second round shows that a ring which has shrunk works, and grows again. */
	for (unsigned round = 0; round < 2; round++) {
		for (unsigned i = 0; i < PEERS; i++) {
			exchange(hub, peers[i], SIZE_COUNT, ALL_SIZES);
			check(shared_bytes(peers[i]) > 4 * MEMORY_FOR_A_PEER);
		}
		await_shrinking(hub, PEERS);
		for (unsigned i = 0; i < PEERS; i++)
			await_shrinking(peers[i], 1);
	}
	note("%zu KiB are shared with %d idle peers", shared_bytes(hub) / KIB, PEERS);
	check_equal(counters(hub).shm_connections, PEERS);
	expect_silence(hub);
}

/* Leaves *locked false if the process may lock only a little memory. */
static void lock_future_memory(struct node *node, void *locked)
{
	void *probe = mmap(NULL, GIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	*(bool *)locked = !mlock2(probe, GIB, MLOCK_ONFAULT) && !mlockall(MCL_FUTURE);
	must_system(munmap(probe, GIB));
}

/* Such a process gets memory for the whole of each new mapping, unless the provider prevents it. */
static void mlockall_does_not_fill_the_rings(void)
{
	struct actor *pair[2];

	if (usage_is_distorted())
		skip("a sanitizer ignores mlockall");
	start_pair(&pair[0], &pair[1], &sleepy);
	for (unsigned i = 0; i < 2; i++) {
		bool locked = false;

		actor_run(pair[i], lock_future_memory, &locked, sizeof(locked));
		if (!locked)
			skip("needs the privilege to lock memory");
	}
	make_contact(pair[0], pair[1]);
	exchange(pair[0], pair[1], 3, 8);
	expect_shared_memory(pair[0], pair[1]);
	for (unsigned i = 0; i < 2; i++)
		check(shared_bytes(pair[i]) <= MEMORY_FOR_A_PEER);
	exchange(pair[0], pair[1], 200, 8 * KIB);
	await_shrinking(pair[0], 1);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(rings_shrink_when_idle),
		CASE(a_process_that_makes_no_call_never_wakes),
		CASE(a_sleeping_wait_wakes_only_for_its_message),
		CASE(mlockall_does_not_fill_the_rings),
		CASE(an_idle_poll_makes_no_system_call),
	};

	return local_main(argc, argv, cases, COUNT_OF(cases), COUNT_OF(cases));
}
