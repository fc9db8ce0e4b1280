/* SPDX-License-Identifier: BSD-2-Clause */
/* A local peer that is killed, stopped or closed leaves nothing behind, and holds nobody up. */
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "harness/local.h"

static const struct node_options options = { .waiting = BY_SREAD, .window = true };
static struct actor *survivor, *victim, *bystander;
/* In memory that the case shares with its actors. */
static atomic_bool *stream_must_end;

/* With nothing pending and no timeout, only the end of the link's socket can tell of the death. */
static void kill_an_idle_peer(bool victim_dials)
{
	struct usage before;

	set_parameter("SILENCE_TIMEOUT", "0");
	set_parameter("DIAL_TIMEOUT", "1s");
	start_pair(&survivor, &victim, &options);
	bystander = start_node(&options);
	introduce(survivor, bystander);
	make_contact(survivor, bystander);
	before = usage_of(survivor->process);

	make_contact(victim_dials ? victim : survivor, victim_dials ? survivor : victim);
	use_everything(survivor, victim);
	expect_shared_memory(survivor, victim);
	expect_drained(survivor);
	check(local_name_exists(&victim->address));
	check(usage_of(survivor->process).shared_mappings > before.shared_mappings);
	check_equal(usage_of(victim->process).named_shared_files, 0);

	actor_kill(victim);
	/* The survivor makes no call meanwhile. */
	eventually(usage_of(survivor->process).shared_mappings == before.shared_mappings);
	eventually(usage_of(survivor->process).descriptors == before.descriptors);
	check(!local_name_exists(&victim->address));
	check_equal(peer_counters(survivor, victim).breaks, 1);
	check_equal(counters(survivor).shm_connections, 1);

	post(survivor, SEND, victim, 1, .size = 8);
	expect_failures(survivor, victim, 1, FI_ECONNREFUSED);
}

static void a_killed_dialer_leaves_nothing(void)
{
	kill_an_idle_peer(true);
}

static void a_killed_listener_leaves_nothing(void)
{
	kill_an_idle_peer(false);
}

static void a_successor_gets_shared_memory(void)
{
	set_parameter("SILENCE_TIMEOUT", "0");
	start_pair(&survivor, &victim, &options);
	exchange(survivor, victim, 1, 8);
	expect_drained(survivor);
	actor_kill(victim);
	eventually(counters(survivor).connections == 0);
	victim = actor_succeed(victim);
	open_endpoint(victim, &options);
	make_known(victim, survivor);
	actor_await(victim);
	post(survivor, SEND, victim, SIZE_COUNT, .size = ALL_SIZES, .first = 100);
	post(victim, RECEIVE, survivor, SIZE_COUNT, .size = ALL_SIZES, .first = 100);
	finish_both(survivor, victim);
	expect_shared_memory(survivor, victim);
}

/* Writes of every size, reads and atomics. They need no receives, so the target just carries on. */
static void stream(struct node *node, void *rank)
{
	struct batch writes = { .kind = WRITE,
				.rank = *(unsigned *)rank,
				.count = WINDOW_SLOTS,
				.size = ALL_SIZES,
				.flags = FI_DELIVERY_COMPLETE };
	struct batch reads = {
		.kind = READ, .rank = writes.rank, .count = WINDOW_SLOTS, .size = ALL_SIZES
	};
	struct batch fetches = { .kind = FETCH_ADD, .rank = writes.rank, .count = 100 };

	for (double limit = now() + WAIT_SECONDS; !*stream_must_end;) {
		require(now() < limit, "the stream is never ended");
		traffic_post(node, &writes);
		traffic_post(node, &fetches);
		traffic_finish(node);
		traffic_post(node, &reads);
		traffic_finish(node);
	}
}

/* Without single copies, long transfers pass through the rings too, and often fill them. */
static void start_stream(bool single_copy)
{
	stream_must_end = mmap(NULL, sizeof(*stream_must_end), PROT_READ | PROT_WRITE,
			       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	check(stream_must_end != MAP_FAILED);
	start_pair(&survivor, &victim,
		   &(struct node_options){
			   .waiting = BY_SREAD, .window = true, .automatic_progress = true });
	bystander = start_node(&options);
	introduce(survivor, bystander);
	if (!single_copy) {
		forbid(survivor, SYS_process_vm_readv);
		forbid(victim, SYS_process_vm_readv);
	}
	actor_order(victim, stream, &survivor->rank, sizeof(survivor->rank));
}

/* Returns at a random moment, after the stream has been seen to move. */
static void let_stream_flow(void)
{
	uint64_t before = counters(survivor).rma_served;

	eventually(counters(survivor).rma_served > before);
	nap(random_fraction() * 0.005);
}

static void stop_in_mid_stream(bool single_copy)
{
	start_stream(single_copy);
	for (size_t round = 0; round < scaled(5, 40, 1000); round++) {
		let_stream_flow();
		actor_stop(victim);
		exchange(survivor, bystander, 5, ALL_SIZES);
		actor_continue(victim);
	}
	*stream_must_end = true;
	expect_shared_memory(victim, survivor);
	expect_shared_memory(survivor, bystander);
	expect_drained(survivor);
	expect_silence(survivor);
}

static void stopped_in_mid_stream(void)
{
	stop_in_mid_stream(true);
}

static void stopped_in_mid_stream_without_single_copy(void)
{
	stop_in_mid_stream(false);
}

static void kill_in_mid_stream(bool single_copy)
{
	set_parameter("DIAL_TIMEOUT", over_sockets() ? "100ms" : "1s");
	for (size_t round = 0; round < scaled(2, 8, 200); round++) {
		start_stream(single_copy);
		make_contact(bystander, survivor);
		let_stream_flow();
		post(bystander, SEND, survivor, SIZE_COUNT, .size = ALL_SIZES);
		post(survivor, RECEIVE, bystander, SIZE_COUNT, .size = ALL_SIZES);
		actor_kill(victim);
		exchange(survivor, bystander, 5, ALL_SIZES);
		eventually(counters(survivor).connections == 1);
		expect_drained(survivor);
		expect_shared_memory(survivor, bystander);
		check_equal(peer_counters(survivor, bystander).breaks, 0);
		require(!actor_logged(survivor, "malformed"), "half a record was taken");
		actor_dismiss_all();
	}
}

static void killed_in_mid_stream(void)
{
	kill_in_mid_stream(true);
}

static void killed_in_mid_stream_without_single_copy(void)
{
	kill_in_mid_stream(false);
}

static void do_nothing(void)
{
}

/* A child that has run no program holds a copy of every descriptor, close-on-exec or not. */
static void a_forked_child_keeps_nothing_alive(void)
{
	struct actor *parent, *peer;
	pid_t child;
	int caller;

	start_pair(&parent, &peer, &options);
	/* It sends no greeting, so only the closing of its socket can tell it of the end. */
	caller = local_connect(&parent->address, geteuid());
	check(caller >= 0 && local_is_invited(caller));
	make_contact(peer, parent);
	expect_drained(peer);
	expect_shared_memory(parent, peer);
	child = leave_orphan(parent, do_nothing);
	check(usage_of(parent->process).shared_mappings > 0);
	check_equal(usage_of(child).shared_mappings, 0);

	actor_dismiss(parent);
	await_readable(caller);
	check(recv(caller, &(char){ 0 }, 1, 0) <= 0);
	check_equal(local_connect(&parent->address, geteuid()), -1);
	/* What remains is the page through which any local peer would wake it. */
	eventually(usage_of(peer->process).shared_mappings == 1);
	check_equal(counters(peer).connections, 0);
	expect_silence(peer);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(a_killed_dialer_leaves_nothing),
		CASE(a_killed_listener_leaves_nothing),
		CASE(a_successor_gets_shared_memory),
		CASE(stopped_in_mid_stream),
		CASE(stopped_in_mid_stream_without_single_copy),
		CASE(killed_in_mid_stream),
		CASE(killed_in_mid_stream_without_single_copy),
		CASE(a_forked_child_keeps_nothing_alive),
	};

	return local_main(argc, argv, cases, COUNT_OF(cases), 3);
}
