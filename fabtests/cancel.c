/* fi_cancel ends any operation soon, whatever the peer does, and gives the buffer back. */
#include <string.h>
#include <sys/syscall.h>

#include "harness/local.h"

#define SIZE MIB
#define RECLAIMED 0x5a
/* Messages that follow a cancellation are numbered from here. */
#define AFTERWARDS 1000

static struct actor *caller, *peer;
/* Every actor has a copy of its own at this address. */
static char buffer[SIZE];

static void begin(bool connected)
{
	start_pair(&caller, &peer, &(struct node_options){ .waiting = BY_SREAD, .window = true });
	if (!connected)
		return;
	post(caller, WRITE, peer, 1, .size = SIZE);
	exchange(caller, peer, 1, 8);
	expect_drained(caller);
}

/* Over verbs, an earlier access would earn a lease, under which a stopped peer can be read. */
static void begin_without_access(void)
{
	begin(false);
	exchange(caller, peer, 1, 8);
	expect_drained(caller);
}

/* The guarantee is one second. The margin is for a loaded machine, or the emulated guest. */
static struct statistics cancel_in_time(void)
{
	double started = now();
	struct statistics stats;

	cancel_all(caller);
	while (watch(caller, 0.05).pending)
		require(now() - started < (over_sockets() ? 3 : 8), "fi_cancel ended nothing");
	stats = settle(caller);
	note("%u canceled in %.2f s", stats.failed, now() - started);
	require(!stats.failed || (stats.error == FI_ECANCELED &&
				  FI_WEFT_CAUSE(stats.prov_errno) == FI_WEFT_CANCELED),
		"it ended with \"%s\"", stats.text);
	return stats;
}

static void fill_buffer(struct node *node, void *sequence)
{
	pattern_fill(buffer, SIZE, pattern_of(node->rank, *(uint32_t *)sequence), 0);
}

static void reclaim_buffer(struct node *node, void *unused)
{
	memset(buffer, RECLAIMED, SIZE);
}

static void check_buffer(struct node *node, void *unused)
{
	for (size_t i = 0; i < SIZE; i++)
		require(buffer[i] == RECLAIMED, "byte %zu was written after the cancellation", i);
}

/* A round trip flushes whatever the peer still sends for the canceled operation. */
static void check_aftermath(void)
{
	post(caller, SEND, peer, 1, .size = LARGE, .first = AFTERWARDS, .backwards = true);
	post(peer, RECEIVE, caller, 1, .size = LARGE, .first = AFTERWARDS, .backwards = true);
	finish(peer);
	post(peer, SEND, caller, 1, .size = LARGE, .first = AFTERWARDS, .backwards = true);
	post(caller, RECEIVE, peer, 1, .size = LARGE, .first = AFTERWARDS, .backwards = true);
	finish_both(caller, peer);
	actor_run(caller, check_buffer, NULL, 0);
	expect_drained(caller);
	check(counters(caller).failures == 0);
}

static void cancel_while_stopped(enum kind kind, size_t size, uint64_t flags)
{
	actor_stop(peer);
	post(caller, kind, peer, 1, .size = size, .flags = flags, .buffer = buffer);
	check(watch(caller, 0.2).pending == 1);
	check(cancel_in_time().failed == 1);
	actor_run(caller, reclaim_buffer, NULL, 0);
	actor_continue(peer);
	check_aftermath();
}

static void a_read_from_a_stopped_peer(void)
{
	begin_without_access();
	cancel_while_stopped(READ, SIZE, 0);
}

static void a_short_read_from_a_stopped_peer(void)
{
	begin_without_access();
	cancel_while_stopped(READ, 64, 0);
}

static void an_atomic_at_a_stopped_peer(void)
{
	begin(true);
	cancel_while_stopped(FETCH_ADD, 8, 0);
}

static void a_write_to_a_stopped_peer(void)
{
	begin(true);
	cancel_while_stopped(WRITE, SIZE, 0);
	require(watch(peer, 0).remote_writes == 1, "the target got CQ data of a canceled write");
}

static void a_send_to_a_stopped_peer(void)
{
	begin(true);
	cancel_while_stopped(SEND, SIZE, 0);
}

static void a_send_during_the_handshake(void)
{
	begin(false);
	cancel_while_stopped(SEND, 8, FI_DELIVERY_COMPLETE);
}

/* Mercury waits for ever if a canceled operation ends with any other error. */
static void a_read_whose_peer_then_dies(void)
{
	set_parameter("LINGER", "100ms");
	begin_without_access();
	actor_stop(peer);
	post(caller, READ, peer, 1, .size = SIZE);
	cancel_all(caller);
	actor_await(caller);
	actor_kill(peer);
	check(cancel_in_time().failed == 1);
}

/* A single copy needs no help from a stopped sender, and would leave nothing to cancel. */
static void make_receives_need_the_sender(void)
{
	if (shared_memory_is_on())
		forbid(caller, SYS_process_vm_readv);
}

/* A device serves reads for a stopped process, so over verbs the receive may succeed. */
static void a_receive_from_a_stopped_sender(void)
{
	struct statistics received;

	begin(true);
	make_receives_need_the_sender();
	post(peer, SEND, caller, 1, .size = SIZE);
	await_unexpected(caller, 1);
	actor_stop(peer);
	post(caller, RECEIVE, peer, 1, .size = SIZE, .buffer = buffer);
	received = cancel_in_time();
	check(received.failed == 1 || !over_sockets());
	actor_run(caller, reclaim_buffer, NULL, 0);
	actor_continue(peer);
	check(settle(peer).error == (received.failed ? FI_ECANCELED : 0));
	check_aftermath();
}

/* The caller overwrites its buffer, so the receive must fail: success would deliver wrong bytes. */
static void a_send_that_the_peer_has_matched(void)
{
	begin(true);
	post(peer, RECEIVE, caller, 1, .size = SIZE);
	actor_await(peer);
	actor_stop(peer);
	actor_order(caller, fill_buffer, &(uint32_t){ 1 }, sizeof(uint32_t));
	post(caller, SEND, peer, 1, .size = SIZE, .buffer = buffer);
	check(cancel_in_time().failed == 1);
	actor_run(caller, reclaim_buffer, NULL, 0);
	actor_continue(peer);
	check(settle(peer).error == FI_ECANCELED);
	check_aftermath();
}

/* Nothing of the application's is pending, so there is nothing to linger for. */
static void close_after_canceling(enum kind kind, size_t size)
{
	double started;

	need_sockets();
	begin(true);
	if (kind == RECEIVE) {
		make_receives_need_the_sender();
		post(peer, SEND, caller, 1, .size = size);
		await_unexpected(caller, 1);
	}
	actor_stop(peer);
	post(caller, kind, peer, 1, .size = size);
	check(cancel_in_time().failed == 1);
	started = now();
	close_endpoint(caller);
	actor_await(caller);
	require(now() - started < 4, "fi_close took %.1f s", now() - started);
	actor_kill(peer);
}

static void close_after_a_read(void)
{
	close_after_canceling(READ, 8);
}

static void close_after_a_write(void)
{
	close_after_canceling(WRITE, SIZE);
}

static void close_after_a_send(void)
{
	close_after_canceling(SEND, SIZE);
}

static void close_after_a_receive(void)
{
	close_after_canceling(RECEIVE, SIZE);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(a_read_from_a_stopped_peer),
		CASE(a_short_read_from_a_stopped_peer),
		CASE(an_atomic_at_a_stopped_peer),
		CASE(a_write_to_a_stopped_peer),
		CASE(a_send_to_a_stopped_peer),
		CASE(a_send_during_the_handshake),
		CASE(a_read_whose_peer_then_dies),
		CASE(a_receive_from_a_stopped_sender),
		CASE(a_send_that_the_peer_has_matched),
		CASE(close_after_a_read),
		CASE(close_after_a_write),
		CASE(close_after_a_send),
		CASE(close_after_a_receive),
	};

	return suite_main(argc, argv, cases, COUNT_OF(cases), 3);
}
