/* Local peers that die, stop, sleep or garble a bell, and the memory of an idle link. */
#include <string.h>

#include "cases/local.h"
#include "transport/shm/bell.h"

/* Far less than any timer of the provider, so only a wake-up explains what happens within it. */
#define AT_ONCE (500 * WEFT_US)
/* Long enough for every acknowledgement and trim, and too short for a probe. */
#define REST (9 * WEFT_SECOND)

static struct actor *sender, *receiver;

static void start_connected(void)
{
	script_share_host(oracle.site_count);
	sender = script_start(0), receiver = script_start(1);
	script_deliver(sender, receiver, SMALL, MOMENT);
	expect_link(sender, receiver, true);
}

/* The peer is killed at each step of every protocol. The survivor does not poll. */
static bool killed_neighbour_is_noticed_at_once(unsigned round)
{
	bool is_under_way;
	struct op *send;

	start_connected();
	sender->process->forbidden = round % 2 ? SIM_CALL_COPY : 0;
	oracle_run(MOMENT);
	exchange_everything(sender, receiver);
	send = op_send(sender, receiver->site, SMALL, 9, FI_TAGGED | FI_MATCH_COMPLETE);
	is_under_way = script_advance(round / 2);
	actor_kill(receiver, false);
	sim_run(MOMENT);
	check(!actor_counters(sender, NULL).connections);
	/* The survivor's own bell is all that is left. */
	check_equal(sim_local_memory(), WEFT_BELL_SIZE);
	check_equal(oracle_await(send, 2 * DIAL_TIMEOUT), FI_WEFT_REFUSED);
	return is_under_way || round % 2 == 0;
}

/* The receiver has just found its ring empty, and is about to look at its sockets. */
static void write_and_die(const struct fid *queue)
{
	if (sim_current != receiver->process || queue->fclass != FI_CLASS_EQ)
		return;
	sim_core.found_empty = NULL;
	op_send(sender, receiver->site, MEDIUM, 0, 0);
	actor_kill(sender, false);
	sim_current = receiver->process;
}

static bool last_packet_outlives_its_writer(unsigned round)
{
	struct op *receive;

	start_connected();
	receive = op_receive(receiver, NULL, MEDIUM, 0, 0, 0);
	oracle_run(MOMENT);
	sim_run(MOMENT);
	sim_core.found_empty = write_and_die;
	actor_poll(receiver);
	check(!sim_core.found_empty && !actor_counters(receiver, NULL).connections);
	check(!oracle_await(receive, 0));
	return false;
}

/*
 * The receiver stops at each step of a dial, and the dialer dies. Its successor comes through the
 * other transport, so the receiver may see the two dials in the wrong order.
 */
static bool dead_neighbours_dial_is_dropped(unsigned round)
{
	bool is_under_way;

	script_share_host(2);
	receiver = script_start(1);
	sim_set("SHM", round % 2 ? "0" : "1");
	sender = script_start(0);
	op_send(sender, receiver->site, SMALL, 0, FI_TAGGED);
	is_under_way = script_advance(round / 2) && !actor_counters(receiver, NULL).accepts;
	receiver->process->suspended_until = sim_now + 4 * MOMENT;
	sim_run(MOMENT);
	actor_kill(sender, false);
	sim_set("SHM", round % 2 ? "1" : "0");
	sender = script_start(0);
	script_deliver(sender, receiver, SMALL, WEFT_SECOND);
	expect_link(sender, receiver, round % 2);
	check(!actor_counters(sender, NULL).breaks);
	return is_under_way || round % 2 == 0;
}

/* One peer stops at each step, with the rings to it filling up. Another is served as before. */
static bool stopped_neighbour_blocks_nobody(unsigned round)
{
	struct actor *third;
	bool is_under_way;

	start_connected();
	third = script_start(2);
	sender->process->forbidden = receiver->process->forbidden = SIM_CALL_COPY;
	op_access(receiver, sender->site, OP_READ, 2 << 20, 0, FI_WEFT_OK);
	exchange_everything(sender, receiver);
	is_under_way = script_advance(round);
	receiver->process->suspended_until = sim_now + SILENCE_TIMEOUT / 4;
	for (int i = 0; i < 50; i++)
		op_send(sender, receiver->site, MEDIUM, 0, FI_TAGGED);
	/* Its dial waits at the stopped peer's listener. */
	op_send(third, receiver->site, SMALL, 0, FI_TAGGED);
	script_deliver(third, sender, VAST, 2 * AT_ONCE);
	script_deliver(sender, third, VAST, 2 * AT_ONCE);
	oracle_settle();
	check(!sim_core.newest && !actor_counters(sender, NULL).breaks);
	return is_under_way;
}

/* Returns a long send whose offer waits at the receiver. */
static struct op *start_with_offer(void)
{
	struct op *send;

	start_connected();
	send = op_send(sender, receiver->site, VAST, 0, 0);
	oracle_run(MOMENT);
	check(send->state == OP_PENDING);
	return send;
}

/*
 * The receiver copies before it has looked at the socket, and but for round 0 a stranger has the
 * sender's id. In round 2 the lifeline is garbled first, so that the kernel leaves it alone.
 */
static bool reused_pid_gives_no_success(unsigned round)
{
	struct op *receive;

	start_with_offer();
	sender->process->pid_is_reused = round;
	if (round == 2)
		sim_file_write(sim_local_bell(sender->process), 0, "junk", 4);
	actor_kill(sender, false);
	receive = op_receive(receiver, NULL, VAST, 0, 0, 0);
	actor_poll(receiver);
	check_equal(sim_local.stranger_reads, round != 0);
	check_equal(oracle_await(receive, 2 * DIAL_TIMEOUT), FI_WEFT_REFUSED);
	return round < 2;
}

static struct op *canceled;

/* The receiver is preempted in the call. Meanwhile the sender takes its buffer back. */
static void cancel_the_source(size_t range)
{
	sim_local.copying = NULL;
	receiver->process->suspended_until = sim_now + WEFT_SECOND;
	op_cancel(canceled);
	sim_run(WEFT_SECOND - MOMENT);
	actor_poll(sender);
	check_equal(FI_WEFT_CAUSE(canceled->cause), FI_WEFT_CANCELED);
	sim_current = receiver->process;
}

static bool link_closes_during_a_single_copy(unsigned round)
{
	struct op *receive;

	canceled = start_with_offer();
	sim_local.copying = cancel_the_source;
	receive = op_receive(receiver, NULL, VAST, 0, 0, 0);
	actor_poll(receiver);
	check(!sim_local.copying);
	check_equal(oracle_await(receive, WEFT_SECOND), FI_WEFT_CANCELED);
	check(!actor_counters(receiver, NULL).shm_single_copy_bytes);
	return false;
}

/*
 * Nobody polls: the service threads must wake each other for packets, for FETCH and DATA records,
 * and for room in a ring that cannot grow.
 */
static bool sleeping_neighbour_is_woken(unsigned round)
{
	const size_t size = round ? 10 * LARGE : SMALL;
	uint64_t knocks;

	start_connected();
	/* After the first trim, the next is seconds away. */
	oracle_run(MOMENT);
	sender->process->forbidden = SIM_CALL_COPY;
	for (int i = 0; i < 2; i++) {
		struct op *read;

		receiver->process->forbidden = 0;
		/* Grows the ring to hold a few DATA records. */
		op_access(sender, receiver->site, OP_READ, VAST, 0, FI_WEFT_OK);
		oracle_run(10 * MOMENT);
		receiver->process->forbidden = SIM_CALL_GROW;
		knocks = sim_local.knocks;
		sim_run(10 * MOMENT);
		check_equal(sim_local.knocks, knocks);
		read = op_access(sender, receiver->site, OP_READ, size, 0, FI_WEFT_OK);
		sim_run(round ? 4 * AT_ONCE : AT_ONCE);
		check(!actor_counters(sender, NULL).pending_ops && sim_local.knocks > knocks);
		check(!oracle_await(read, 0));
	}
	return !round;
}

/* A third process writes to the bell of a sleeping receiver, before or after the sender rings. */
static bool garbled_bell_only_delays(unsigned round)
{
	static const uint8_t fillings[] = { 0, 0xff, 0x55, 0x7f };
	uint8_t bytes[WEFT_BELL_SIZE];
	struct op *send = NULL;

	start_connected();
	oracle_run(MOMENT);
	sim_run(REST);
	sim_local.may_miss_wakes = true;
	memset(bytes, fillings[round / 2], sizeof(bytes));
	if (round % 2)
		send = op_send(sender, receiver->site, SMALL, 0, FI_DELIVERY_COMPLETE);
	sim_file_write(sim_local_bell(receiver->process), 0, bytes, sizeof(bytes));
	if (!send)
		send = op_send(sender, receiver->site, SMALL, 0, FI_DELIVERY_COMPLETE);
	sim_run(WEFT_SECOND + 5 * MOMENT);
	check(!actor_counters(sender, NULL).pending_ops && !oracle_await(send, 0));
	script_deliver(sender, receiver, SMALL, MOMENT);
	check(!actor_counters(sender, NULL).breaks);
	return round + 1 < 2 * weft_count(fillings);
}

static bool ring_memory_goes_back(unsigned round)
{
	const size_t least = 2 * (WEFT_RING_MIN + WEFT_BELL_SIZE);

	start_connected();
	check_equal(sim_local_memory(), least);
	receiver->process->forbidden = SIM_CALL_COPY;
	for (size_t size = VAST; size < 20 * VAST; size *= 3) {
		script_deliver(sender, receiver, size, MOMENT);
		check(sim_local_memory() > least + VAST);
		if (round)
			oracle_run(REST);
		else
			sim_run(REST);
		check_equal(sim_local_memory(), least);
	}
	return !round;
}

/* Stopped readers ask for more than the sender's rings may grow by together. */
static bool rings_grow_within_a_budget(unsigned round)
{
	const size_t size = MIB, readers = oracle.site_count - 1;

	script_share_host(oracle.site_count);
	sender = script_start(0);
	for (size_t i = 1; i <= readers; i++) {
		receiver = script_start(i);
		receiver->process->forbidden = SIM_CALL_COPY;
		script_deliver(sender, receiver, SMALL, MOMENT);
		op_send(sender, receiver->site, size, 0, 0);
	}
	oracle_run(MOMENT);
	for (size_t i = 1; i <= readers; i++) {
		receiver = oracle.sites[i].actor;
		op_receive(receiver, NULL, size, 0, 0, 0);
		actor_poll(receiver);
		receiver->process->suspended_until = sim_now + WEFT_SECOND;
		for (int j = 0; j < 40; j++)
			op_send(sender, receiver->site, 4 * MEDIUM, 0, FI_TAGGED);
	}
	oracle_run(MOMENT);
	check(sim_local_memory() > 8 * MIB && sim_local_memory() < 9 * MIB + readers * 160 * KIB);
	oracle_settle();
	check(!sim_core.newest);
	return false;
}

const struct sim_case local_peer_cases[] = {
	{ CASE(killed_neighbour_is_noticed_at_once), .sites = 2 },
	{ CASE(last_packet_outlives_its_writer), .sites = 2 },
	{ CASE(dead_neighbours_dial_is_dropped), .sites = 2 },
	{ CASE(stopped_neighbour_blocks_nobody), .sites = 3, .only = "tcp-2.6-shared" },
	{ CASE(reused_pid_gives_no_success), .sites = 2 },
	{ CASE(link_closes_during_a_single_copy), .sites = 2 },
	{ CASE(sleeping_neighbour_is_woken), .sites = 2, .only = "verbs" },
	{ CASE(garbled_bell_only_delays), .sites = 2 },
	{ CASE(ring_memory_goes_back), .sites = 2, .only = "tcp-2.6" },
	{ CASE(rings_grow_within_a_budget), .sites = 25, .only = "tcp-2.6-shared" },
	{ 0 },
};
