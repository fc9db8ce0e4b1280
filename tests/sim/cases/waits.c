/* Waits that must end, and what is reported to the user meanwhile. */
#include <stdlib.h>
#include <string.h>

#include "cases/cases.h"

/* Links connect and short packets cross, as with a wrong MTU. */
static bool long_packets_are_dropped(unsigned round)
{
	struct actor *first = script_start(0), *second = script_start(1);
	const size_t size = round & 1 ? VAST : 10 << 10;
	struct op *op;

	script_deliver(first, second, SMALL, MOMENT);
	actor_impair(first);
	second->site->host->small_mtu_until = sim_now + 3 * SILENCE_TIMEOUT;
	if (round & 2) {
		op = op_access(first, second->site, OP_READ, size, 0, FI_WEFT_OK);
	} else {
		op_receive(second, NULL, size, 0, 0, 0);
		op = op_send(first, second->site, size, 0, FI_DELIVERY_COMPLETE);
	}
	oracle_run(SILENCE_TIMEOUT - WEFT_SECOND);
	check(op->state == OP_PENDING);
	check(oracle_await(op, SILENCE_TIMEOUT / 2 + 2 * WEFT_SECOND));
	check(round || (FI_WEFT_CAUSE(op->cause) == FI_WEFT_SILENT && strstr(op->text, "MTU")));
	check(sim_log_count_unconditional(NULL, "MTU"));
	return round < 3;
}

static bool cancel_read_of_stopped_peer(unsigned round)
{
	struct actor *reader = script_start(0), *target = script_start(1);
	struct op *read;

	script_deliver(reader, target, SMALL, MOMENT);
	read = op_access(reader, target->site, OP_READ, round ? VAST : SMALL, 0, FI_WEFT_OK);
	target->process->suspended_until = sim_now + 5 * WEFT_SECOND;
	oracle_run(MOMENT);
	op_cancel(read);
	check(oracle_await(read, WEFT_SECOND) == FI_WEFT_CANCELED);
	return !round;
}

/* The peer is stopped or cut off, and comes back when the buffers have been freed. */
static bool canceled_at_any_step(unsigned round)
{
	struct actor *quitter = script_start(0), *absent = script_start(1);
	uint64_t until;
	bool is_under_way;

	script_everything(quitter, absent);
	script_everything(absent, quitter);
	is_under_way = script_advance(round / 2 * 5);
	until = sim_now + 2 * WEFT_SECOND;
	if (round % 2)
		absent->process->suspended_until = until;
	else
		absent->site->host->silent_until = until;
	actor_poll(quitter);
	for (size_t i = 0; i < oracle.op_count; i++) {
		if (oracle.ops[i]->actor == quitter && oracle.ops[i]->state == OP_PENDING)
			op_cancel(oracle.ops[i]);
	}
	oracle_run(WEFT_SECOND);
	return is_under_way;
}

/* A transfer is still moving when the cancel's grace period ends. Both sides get FI_ECANCELED. */
static bool cancel_slow_transfer(unsigned round)
{
	struct actor *sender = script_start(0), *receiver = script_start(1);
	const size_t size = 1 << 20;
	struct op *receive = op_receive(receiver, NULL, size, 0, 0, 0);
	struct op *send = op_send(sender, receiver->site, size, 0, 0);

	sender->site->host->rails->rate = size / 4;
	oracle_run(10 * MOMENT);
	op_cancel(round ? receive : send);
	check(oracle_await(send, 2 * WEFT_SECOND) == FI_WEFT_CANCELED);
	check(oracle_await(receive, WEFT_SECOND) == FI_WEFT_CANCELED);
	script_deliver(sender, receiver, SMALL, WEFT_SECOND);
	return !round;
}

/* A process that only receives loses its peer's host. */
static bool receiver_is_warned(unsigned round)
{
	struct actor *receiver, *lost;
	struct op *directed, *open;

	sim_set("FAIL_RECEIVES", round & 2 ? "1" : "0");
	receiver = script_start(0);
	lost = script_start(1);
	script_deliver(round & 1 ? lost : receiver, round & 1 ? receiver : lost, SMALL, MOMENT);
	directed = op_receive(receiver, lost->site, SMALL, 0, 0, 0);
	open = op_receive(receiver, NULL, SMALL, 0, 0, 0);
	oracle_run(2 * SILENCE_TIMEOUT);
	expect_no_warning();
	actor_impair(lost);
	lost->site->host->silent_until = sim_now + 2 * SILENCE_TIMEOUT;
	oracle_run(30 * WEFT_SECOND);
	check(sim_log_count_unconditional(receiver->process,
					  "peer 10.0.0.2:7000 is not answering") == 1);
	oracle_run(SILENCE_TIMEOUT - 30 * WEFT_SECOND + WEFT_SECOND);
	check(FI_WEFT_CAUSE(directed->cause) == (round & 2 ? FI_WEFT_SILENT : FI_WEFT_OK));
	check(open->state == OP_PENDING);
	return round < 3;
}

static bool receives_fail_with_their_peer(unsigned round)
{
	static const enum fi_weft_cause causes[] = { FI_WEFT_CLOSED, FI_WEFT_REFUSED,
						     FI_WEFT_RESTARTED };
	struct actor *receiver, *leaver;
	struct op *receive;

	sim_set("FAIL_RECEIVES", "1");
	receiver = script_start(0);
	leaver = script_start(1);
	script_deliver(leaver, receiver, SMALL, MOMENT);
	receive = op_receive(receiver, leaver->site, SMALL, 0, 0, 0);
	if (causes[round] == FI_WEFT_CLOSED)
		actor_close(leaver);
	else
		actor_kill(leaver, false);
	if (causes[round] == FI_WEFT_RESTARTED)
		actor_start(leaver->site);
	check(oracle_await(receive, 2 * DIAL_TIMEOUT) == causes[round]);
	return round + 1 < weft_count(causes);
}

static void remove_clients(struct actor *server)
{
	sim_current = server->process;
	for (size_t i = 1; i < oracle.site_count; i++)
		check(!fi_av_remove(server->node.av, &oracle.sites[i].index, 1, 0));
}

/* Idle clients lose their hosts. The server removes their addresses before, or after. */
static bool vanished_clients(unsigned round)
{
	struct actor *server = script_start(0);

	for (size_t i = 1; i < oracle.site_count; i++)
		script_deliver(script_start(i), server, SMALL, MOMENT);
	oracle_settle();
	if (round)
		oracle_idle(SILENCE_TIMEOUT);
	for (size_t i = 1; i < oracle.site_count; i++) {
		actor_kill(oracle.sites[i].actor, true);
		oracle.sites[i].host->silent_until = sim_now + 2 * SILENCE_TIMEOUT;
	}
	if (!round)
		remove_clients(server);
	oracle_run(SILENCE_TIMEOUT + WEFT_SECOND);
	check(!actor_counters(server, NULL).connections);
	if (round)
		remove_clients(server);
	oracle_run(round ? SILENCE_TIMEOUT : MOMENT);
	check(!actor_counters(server, NULL).peers);
	return !round;
}

/* The client's host has vanished, or the client is alive and sends at that very moment. */
static bool removal_disconnects(unsigned round)
{
	struct actor *server, *client;

	setenv("FI_AV_REMOVE_CLEANUP", "1", 1);
	server = script_start(0);
	client = script_start(1);
	script_deliver(client, server, SMALL, MOMENT);
	oracle_settle();
	if (round) {
		op_send(client, server->site, SMALL, 0, AS_INJECT);
		script_advance(round - 1);
		actor_reinsert(server, client->site);
		op_send(client, server->site, SMALL, 0, 0);
		return round < 8;
	}
	actor_kill(client, true);
	client->site->host->silent_until = sim_now + SILENCE_TIMEOUT;
	remove_clients(server);
	oracle_run(10 * MOMENT);
	check(sim_core.newest->acceptor.state == SIM_CLOSED);
	return true;
}

/*
 * A missing route is reported at once, and once for both peers. If it appears in time, sends
 * succeed.
 */
static bool no_route(unsigned round)
{
	struct actor *dialer = script_start(0);
	struct op *send;

	dialer->site->host->routeless_until = sim_now + (round ? 4 : 1) * SILENCE_TIMEOUT / 2;
	if (round)
		actor_impair(dialer);
	send = op_send(dialer, script_start(1)->site, SMALL, 0, FI_DELIVERY_COMPLETE);
	oracle_run(MOMENT);
	check(sim_log_count_unconditional(dialer->process,
					  "no route to peer 10.0.0.2:7000 from sim0") == 1);
	op_send(dialer, script_start(2)->site, SMALL, 0, FI_DELIVERY_COMPLETE);
	check(!oracle_await(send, SILENCE_TIMEOUT + WEFT_SECOND) == !round);
	oracle_run(WEFT_SECOND);
	check(sim_log_count_unconditional(dialer->process, "no route to peer") == 1);
	check(sim_log_count_unconditional(dialer->process, "gave up on peer") == round);
	return !round;
}

const struct sim_case wait_cases[] = {
	{ CASE(long_packets_are_dropped), .sites = 2 },
	{ CASE(cancel_read_of_stopped_peer), .sites = 2 },
	{ CASE(canceled_at_any_step), .sites = 2 },
	{ CASE(cancel_slow_transfer), .sites = 2 },
	{ CASE(receiver_is_warned), .sites = 2 },
	{ CASE(receives_fail_with_their_peer), .sites = 2 },
	{ CASE(vanished_clients), .sites = 21 },
	{ CASE(removal_disconnects), .sites = 2 },
	{ CASE(no_route), .sites = 3 },
	{ 0 },
};
