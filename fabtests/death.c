/* A peer killed at any step becomes errors in bounded time, with the default deadlines. */
#include <sys/syscall.h>
#include <unistd.h>

#include "harness/local.h"

#define TRANSFERS 8

static struct actor *survivor, *victim;
static double killed_at;

static void begin(bool connected)
{
	start_pair(&survivor, &victim, &(struct node_options){ .window = true });
	if (connected)
		exchange(survivor, victim, 1, 8);
}

static void kill_victim(void)
{
	actor_await(survivor);
	actor_kill(victim);
	killed_at = now();
}

/* The endpoint must hold nothing for the dead peer, and must still work: it sends to itself. */
static void check_aftermath(void)
{
	double delay = now() - killed_at;

	note("all had failed after %.1f s", delay);
	check(delay < (over_sockets() ? 5 : 30));
	expect_drained(survivor);
	make_known(survivor, survivor);
	exchange(survivor, survivor, 1, LARGE);
}

static void end(unsigned failures)
{
	struct statistics stats = expect_failures(survivor, victim, failures, FI_ECONNREFUSED);

	check(FI_WEFT_CAUSE(stats.prov_errno) == FI_WEFT_REFUSED);
	check_aftermath();
}

static void before_first_contact(void)
{
	begin(false);
	kill_victim();
	post(survivor, SEND, victim, 5, .size = ALL_SIZES);
	post(survivor, FETCH_ADD, victim, 1);
	end(6);
}

static void while_idle(void)
{
	begin(true);
	expect_drained(survivor);
	kill_victim();
	eventually(counters(survivor).connections == 0);
	post(survivor, SEND, victim, 3, .size = 8, .inject = true);
	post(survivor, SEND, victim, 2, .size = 8);
	check(expect_failures(survivor, victim, 2, FI_ECONNREFUSED).failed_injects +
		      watch(survivor, 0.1).failed_injects ==
	      3);
	check_aftermath();
}

static void during_the_handshake(void)
{
	begin(false);
	actor_stop(victim);
	post(survivor, SEND, victim, 5, .size = ALL_SIZES);
	watch(survivor, 0.1);
	kill_victim();
	end(5);
}

static void with_our_large_sends_unmatched(void)
{
	begin(true);
	post(survivor, SEND, victim, 3, .size = LARGE);
	await_unexpected(victim, 3);
	kill_victim();
	end(3);
}

/* Whole messages stay receivable, and a receive for more stays posted. */
static void with_its_large_sends_unmatched(void)
{
	begin(true);
	post(victim, SEND, survivor, 2, .size = LARGE);
	post(victim, SEND, survivor, 2, .size = 8);
	await_unexpected(survivor, 4);
	kill_victim();
	post(survivor, RECEIVE, victim, 2, .size = LARGE);
	post(survivor, RECEIVE, victim, 2, .size = 8);
	check(expect_failures(survivor, victim, 2, FI_ECONNREFUSED).succeeded == 2);
	check_aftermath();
	post(survivor, RECEIVE, victim, 1, .size = 8);
	check(watch(survivor, 0.1).pending == 1);
}

static void with_rma_and_atomics_in_flight(void)
{
	begin(true);
	actor_stop(victim);
	post(survivor, WRITE, victim, 4, .size = ALL_SIZES, .flags = FI_DELIVERY_COMPLETE);
	post(survivor, READ, victim, 4, .size = ALL_SIZES);
	post(survivor, FETCH_ADD, victim, 4);
	post(survivor, SEND, victim, 4, .size = ALL_SIZES, .flags = FI_TRANSMIT_COMPLETE);
	kill_victim();
	end(16);
}

/*
 * Leaves the sender stopped once the first bytes have come. The two never run together, so however
 * they are scheduled, a turn moves no more than their sockets or rings hold.
 */
static void begin_transfers(struct actor *sender, struct actor *receiver, size_t size)
{
	actor_await(sender);
	actor_stop(sender);
	post(receiver, RECEIVE, sender, TRANSFERS, .size = size);
	for (double limit = now() + WAIT_SECONDS; !counters(receiver).direct_bytes;) {
		require(now() < limit, "no transfer began");
		actor_stop(receiver);
		actor_continue(sender);
		nap(0.01);
		actor_stop(sender);
		actor_continue(receiver);
		watch(receiver, 0.01);
	}
}

static void interrupt_transfers(struct actor *sender, struct actor *receiver, bool single_copy)
{
	const bool needs_sender = shared_memory_is_on() ? !single_copy : over_sockets();
	const size_t size = over_sockets() ? 16 * MIB : 2 * MIB;
	struct statistics stats;

	if (single_copy && !shared_memory_is_on())
		skip("needs shared memory");
	if (!single_copy && shared_memory_is_on())
		forbid(receiver, SYS_process_vm_readv);
	/*
	 * A device or a single copy reads from a stopped process, perhaps all of the transfers; so
	 * one is kept back.
	 */
	post(sender, SEND, receiver, TRANSFERS + 1, .size = size);
	await_unexpected(receiver, TRANSFERS + 1);
	begin_transfers(sender, receiver, size);
	kill_victim();
	if (sender == survivor)
		actor_continue(sender);
	else
		post(receiver, RECEIVE, sender, 1, .size = size);
	stats = settle(survivor);
	check(stats.failed > (needs_sender ? 1 : 0));
	check(stats.failed + stats.succeeded == TRANSFERS + 1);
	check(stats.error == FI_ECONNREFUSED);
	check_aftermath();
}

static void while_it_sends(void)
{
	begin(true);
	interrupt_transfers(victim, survivor, false);
}

static void while_it_receives(void)
{
	begin(true);
	interrupt_transfers(survivor, victim, false);
}

static void while_it_sends_by_single_copy(void)
{
	begin(true);
	interrupt_transfers(victim, survivor, true);
}

static void while_it_receives_by_single_copy(void)
{
	begin(true);
	interrupt_transfers(survivor, victim, true);
}

static void run_a_program(void)
{
	must_system(execlp("sleep", "sleep", "infinity", NULL));
}

/* Guards against descriptors that a program inherits, and with which it keeps the peer alive. */
static void while_its_child_lives(void)
{
	begin(true);
	post(survivor, SEND, victim, 1, .size = LARGE);
	await_unexpected(victim, 1);
	leave_orphan(victim, run_a_program);
	kill_victim();
	end(1);
}

/* Guards against buffers lost with dead connections, until the living get none. */
static void others_never_wait(void)
{
	const unsigned count = scaled(2, 12, 12);
	struct actor *healthy, *doomed[12];

	set_parameter("DIAL_TIMEOUT", "0");
	set_parameter("SILENCE_TIMEOUT", "0");
	set_parameter("LINGER", "100ms");
	start_pair(&survivor, &healthy, NULL);
	for (unsigned i = 0; i < count; i++) {
		doomed[i] = start_node(NULL);
		introduce(survivor, doomed[i]);
		exchange(survivor, doomed[i], 1, 8);
	}
	for (unsigned i = 0; i < count; i++) {
		actor_stop(doomed[i]);
		post(survivor, SEND, doomed[i], 200, .size = 8000);
	}
	for (unsigned round = 0; round < 2 * count; round++) {
		if (round >= count)
			actor_kill(doomed[round - count]);
		post(survivor, SEND, healthy, 5, .size = ALL_SIZES);
		post(healthy, RECEIVE, survivor, 5, .size = ALL_SIZES);
		finish(healthy);
		actor_await(healthy);
	}
	check(watch(survivor, 0).error == 0);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(before_first_contact),
		CASE(while_idle),
		CASE(during_the_handshake),
		CASE(with_our_large_sends_unmatched),
		CASE(with_its_large_sends_unmatched),
		CASE(with_rma_and_atomics_in_flight),
		CASE(while_it_sends),
		CASE(while_it_receives),
		CASE(while_it_sends_by_single_copy),
		CASE(while_it_receives_by_single_copy),
		CASE(while_its_child_lives),
		CASE(others_never_wait),
	};

	return suite_main(argc, argv, cases, COUNT_OF(cases), 5);
}
