/* What RDMA devices and their drivers do: limits, removal, bonds, slow address resolution, fork. */
#include <sys/wait.h>
#include <unistd.h>

#include "cases/cases.h"

static struct actor *start_with_lock_limit(size_t limit)
{
	struct sim_process *process = site_process(&oracle.sites[0]);

	process->lock_limit = limit;
	return actor_open(&oracle.sites[0], process);
}

/* The completion queue alone once took 4 MiB of ulimit -l, so that fi_domain failed. */
static bool queues_fit_the_lock_limit(unsigned round)
{
	struct actor *server = start_with_lock_limit(2 * MIB << round);

	for (size_t i = 1; i < oracle.site_count; i++) {
		struct actor *client = script_start(i);

		for (int j = 0; j < 10; j++) {
			op_send(client, server->site, 10000, 0, 0);
			op_send(server, client->site, SMALL, 0, FI_DELIVERY_COMPLETE);
		}
	}
	oracle_settle();
	expect_no_warning();
	return round < 2;
}

/* The queue takes half of the limit, so the buffers must make do with a share of the rest. */
static bool buffers_make_room_for_a_long_queue(unsigned round)
{
	struct actor *server;

	sim_set("CORE_CQ_SIZE", "16k");
	server = start_with_lock_limit(4 * MIB);
	check(server->process->locked > 2 * MIB);
	for (size_t i = 1; i < oracle.site_count; i++) {
		struct actor *client = script_start(i);

		for (int j = 0; j < 40; j++)
			op_send(client, server->site, 10000, 0, 0);
	}
	oracle_settle();
	check(!server->process->shortages);
	return false;
}

/*
 * Sends that nobody has matched keep their buffers pinned. They once took all that may be locked,
 * and then the provider's own buffers and queue pairs failed. A queue whose size is a power of two
 * takes twice the memory that one would think.
 */
static bool transfers_leave_room_to_lock(unsigned round)
{
	struct actor *sender, *idler;

	sim_set("CORE_CQ_SIZE", round ? "16k" : "");
	sender = start_with_lock_limit(8 * MIB), idler = script_start(1);
	for (int i = 0; i < 100; i++)
		op_send(sender, idler->site, VAST, 0, 0);
	oracle_run(MOMENT);
	check(sender->process->locked > 4 * MIB && sender->process->locked < 6 * MIB + MIB / 2);
	for (size_t i = 2; i < oracle.site_count; i++)
		script_deliver(sender, script_start(i), 16000, MOMENT);
	oracle_settle();
	check(actor_counters(idler, NULL).direct_bytes && actor_counters(idler, NULL).copied_bytes);
	expect_no_warning();
	return !round;
}

/*
 * It is told once, however many devices the process opens. The simulated core checks in every test
 * that the provider's slabs stay out of a child.
 */
static bool unsafe_fork_is_told(unsigned round)
{
	struct actor *actor;

	sim_core.is_fork_unsafe = round;
	actor = script_start(0);
	for (int i = 0; i < 2; i++) {
		struct fixture another = { 0 };
		pid_t child = fork();

		if (!child)
			_exit(0);
		check(child > 0 && waitpid(child, NULL, 0) == child);
		must(sim_node_open(&another, actor->site->name, 0, 0, FI_WAIT_NONE));
		fixture_close(&another);
	}
	check_equal(sim_log_count_unconditional(actor->process, "RDMAV_FORK_SAFE"), round);
	return !round;
}

/*
 * The only device goes. That once passed without a word, and then the peers were blamed for a
 * silence of 15 minutes.
 */
static bool only_device_is_removed(unsigned round)
{
	struct actor *loser = script_start(0), *other = script_start(1);
	struct op *send;

	if (round)
		script_deliver(loser, other, SMALL, MOMENT);
	actor_impair(loser);
	sim_rail_fail(loser->site->host->rails, SIM_RAIL_REMOVED, SIM_NEVER);
	oracle_run(MOMENT);
	check_equal(sim_log_count_unconditional(loser->process, "has been removed"), 1);
	send = op_send(loser, other->site, SMALL, 0, FI_DELIVERY_COMPLETE);
	check(oracle_await(send, 2 * DIAL_TIMEOUT) == FI_WEFT_NO_DEVICE);
	actor_close(loser);
	return !round;
}

/*
 * A bond fails over, and its listener is left bound to the old port. Peers were then refused, and
 * gave the live endpoint up in seconds. In the last round the first new listener cannot be made.
 */
static bool bond_fails_over(unsigned round)
{
	struct actor *server = script_start(0), *client = script_start(1);

	script_deliver(client, server, SMALL, MOMENT);
	for (int i = 0; i < 2; i++) {
		if (round)
			server->process->out_of_memory_until = sim_now + MOMENT;
		sim_rail_change_port(server->site->host->rails);
		sim_run(WEFT_SECOND);
		script_deliver(client, server, SMALL, WEFT_SECOND);
	}
	script_deliver(script_start(2), server, SMALL, MOMENT);
	return !round;
}

/* With no shared receive queue, a tiny one, or none left to make, links get their own buffers. */
static bool device_lacks_a_shared_queue(unsigned round)
{
	struct actor *server;

	sim_set("RECEIVE_MODE", "auto");
	sim_core.srx_limit = round == 0 ? 0 : round == 1 ? 15 : round == 2 ? 256 : 32767;
	sim_core.is_out_of_srxs = round == 3;
	server = script_start(0);
	for (size_t i = 1; i < oracle.site_count; i++)
		script_everything(script_start(i), server);
	oracle_settle();
	check_equal(sim_core.newest->dialer.srx != NULL, round == 2);
	check(!oracle_total(parks));
	expect_no_warning();
	return round < 3;
}

/* fi_endpoint waits for ibacm, on libfabric 2 as well. Other peers are served meanwhile. */
static bool slow_resolution_blocks_nobody(unsigned round)
{
	struct actor *dialer = script_start(0), *known = script_start(1), *far = script_start(2);
	struct op *send;

	script_deliver(dialer, known, SMALL, MOMENT);
	sim_core.resolve_time = 2 * WEFT_SECOND;
	send = op_send(dialer, far->site, SMALL, 0, FI_DELIVERY_COMPLETE);
	script_deliver(known, dialer, SMALL, MOMENT);
	script_deliver(dialer, known, SMALL, MOMENT);
	check(send->state == OP_PENDING);
	check(!oracle_await(send, 3 * WEFT_SECOND));
	sim_core.resolve_time = 0;
	return false;
}

/*
 * Soft-iWARP completes a send before an earlier read, and libfabric then reported a send twice.
 * Packets wait for reads there, but not for all of a long series of them.
 */
static bool siw_sends_between_reads(unsigned round)
{
	struct actor *reader, *source;
	struct op *last = NULL;

	sim_core.is_iwarp = sim_core.is_siw = true;
	reader = script_start(0);
	source = script_start(1);
	script_everything(reader, source);
	script_everything(source, reader);
	oracle_settle();
	source->site->host->rails->rate = 10 * MIB;
	for (int i = 0; i < 2; i++)
		last = op_send(source, reader->site, 8 * MIB, 0, FI_DELIVERY_COMPLETE);
	for (int i = 0; i < 2; i++)
		op_receive(reader, source->site, 8 * MIB, 0, 0, 0);
	oracle_run(MOMENT);
	for (int i = 0; i < 3; i++) {
		check(!oracle_await(op_send(reader, source->site, SMALL, 0, FI_DELIVERY_COMPLETE),
				    WEFT_SECOND));
		check(last->state == OP_PENDING);
	}
	oracle_settle();
	expect_no_warning();
	return false;
}

/*
 * Over Soft-iWARP, libfabric 1.17 does not say which dial was refused, and a dead peer was once
 * waited for as a silent one. Each round has one more dead peer. A live one that is dialed at the
 * same time, and is slow to accept, must not be taken for dead.
 */
static bool siw_refusals_name_no_dial(unsigned round)
{
	struct actor *dialer, *slow;
	struct op *doomed[3], *send;

	sim_core.is_iwarp = sim_core.is_siw = true;
	dialer = script_start(0);
	slow = script_start(1);
	actor_impair(dialer);
	slow->process->suspended_until = sim_now + 3 * DIAL_TIMEOUT;
	send = op_send(dialer, slow->site, SMALL, 0, FI_DELIVERY_COMPLETE);
	for (unsigned i = 0; i <= round; i++) {
		actor_kill(script_start(2 + i), false);
		doomed[i] = op_send(dialer, &oracle.sites[2 + i], SMALL, 0, FI_DELIVERY_COMPLETE);
	}
	check(!oracle_await(send, 5 * DIAL_TIMEOUT));
	for (unsigned i = 0; i <= round; i++)
		check(oracle_await(doomed[i], 4 * DIAL_TIMEOUT) == FI_WEFT_REFUSED);
	return round + 1 < weft_count(doomed);
}

const struct sim_case device_cases[] = {
	{ CASE(queues_fit_the_lock_limit), .sites = 31, .only = "verbs-2.6" },
	{ CASE(buffers_make_room_for_a_long_queue), .sites = 31, .only = "verbs-2.6-shared" },
	{ CASE(transfers_leave_room_to_lock), .sites = 12, .only = "verbs-2.6-shared" },
	{ CASE(unsafe_fork_is_told), .sites = 1, .only = "verbs-2.6-shared" },
	{ CASE(only_device_is_removed), .sites = 2, .only = "verbs" },
	{ CASE(bond_fails_over), .sites = 3, .only = "verbs" },
	{ CASE(device_lacks_a_shared_queue), .sites = 8, .only = "verbs-2.6-shared" },
	{ CASE(slow_resolution_blocks_nobody), .sites = 3, .only = "verbs" },
	{ CASE(siw_sends_between_reads), .sites = 2, .only = "verbs" },
	{ CASE(siw_refusals_name_no_dial), .sites = 5, .only = "verbs" },
	{ 0 },
};
