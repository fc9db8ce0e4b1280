/* Peers that are slow, busy, stopped or unreachable, and must not be taken for dead. */
#include <sys/param.h>

#include "cases/cases.h"

static void use_default_timeout(void)
{
	sim_set("SILENCE_TIMEOUT", "");
}

/* A link is down for 75 s, or a process is stopped for 70 s. */
static bool long_outage_by_default(unsigned round)
{
	struct actor *first, *second;

	use_default_timeout();
	first = script_start(0);
	second = script_start(1);
	script_everything(first, second);
	script_everything(second, first);
	script_advance(round / 2 * 40);
	if (round % 2)
		second->process->suspended_until = sim_now + 70 * WEFT_SECOND;
	else
		second->site->host->silent_until = sim_now + 75 * WEFT_SECOND;
	op_atomic(first, second->site, FI_READ);
	oracle_run(15 * WEFT_SECOND);
	check(!sim_log_count(NULL, "is not answering"));
	oracle_run(15 * WEFT_SECOND);
	check(sim_log_count_unconditional(first->process, "peer 10.0.0.2:7000 is not answering") ==
	      1);
	oracle_settle();
	check(sim_log_count_unconditional(first->process, "is not answering") == 1);
	return round < 5;
}

/*
 * The local address is gone for a while. Dials that fail locally must not count against the peer.
 */
static bool address_removed(unsigned round)
{
	struct actor *mover = script_start(0), *other = script_start(1);

	if (round)
		script_deliver(mover, other, SMALL, MOMENT);
	if (round == 2)
		script_reset_all();
	mover->site->host->unaddressed_until = sim_now + 40 * WEFT_SECOND;
	script_deliver(mover, other, LARGE, 45 * WEFT_SECOND);
	return round < 2;
}

static bool idle_time_is_no_silence(unsigned round)
{
	struct actor *sender, *receiver;

	sim_set("SILENCE_TIMEOUT", "8s");
	sender = script_start(0);
	receiver = script_start(1);
	op_send(sender, receiver->site, SMALL, 0, 0);
	oracle_run((round + 1) * 900 * WEFT_MS);
	receiver->process->suspended_until = sim_now + 7 * WEFT_SECOND;
	check(!oracle_await(op_send(sender, receiver->site, SMALL, 0, FI_DELIVERY_COMPLETE),
			    8 * WEFT_SECOND));
	return round < 6;
}

/* One transfer takes longer than the silence timeout. Over tcp, so could each of its reads. */
static bool slow_transfer(unsigned round)
{
	const size_t size = sim_core.transport == SIM_TCP ? 1 << 20 : 8 << 20;
	struct actor *source, *sink;
	struct op *op;

	sim_set("SILENCE_TIMEOUT", "6s");
	sim_set("ZERO_COPY", round == 3 ? "0" : "1");
	source = script_start(0);
	sink = script_start(1);
	source->site->host->rails->rate = size / 8;
	if (round == 1) {
		op = op_access(source, sink->site, OP_WRITE, size, 0, FI_WEFT_OK);
	} else if (round == 2) {
		op = op_access(sink, source->site, OP_READ, size, 0, FI_WEFT_OK);
	} else {
		op_receive(sink, source->site, size, 0, 0, 0);
		op = op_send(source, sink->site, size, 0, 0);
	}
	check(!oracle_await(op, 10 * WEFT_SECOND));
	check(sim_core.newest->number == 1);
	expect_no_warning();
	return round < 3;
}

/* One packet takes longer than the silence timeout, and only the socket shows that it moves. */
static bool slow_packet(unsigned round)
{
	struct actor *sender, *receiver;

	sim_set("SILENCE_TIMEOUT", "6s");
	sender = script_start(0);
	receiver = script_start(1);
	sender->site->host->rails->rate = 8000;
	script_deliver(sender, receiver, 60000, 10 * WEFT_SECOND);
	check(sim_core.newest->number == 1);
	return false;
}

/* Every other site dials the first at once. */
static void storm(uint64_t within)
{
	struct actor *server;

	use_default_timeout();
	server = script_start(0);
	for (size_t i = 1; i < oracle.site_count; i++)
		op_send(script_start(i), server->site, SMALL, 0, FI_DELIVERY_COMPLETE);
	oracle_run(within);
	check(!oracle.pending[OP_SEND]);
}

static bool slow_acceptor(unsigned round)
{
	struct sim_host *host = oracle.sites[0].host;
	const unsigned dialers = oracle.site_count - 1;

	host->accept_time = 500 * WEFT_MS;
	storm(dialers * host->accept_time + 2 * WEFT_SECOND);
	check(host->dials <= dialers + dialers / 10);
	return false;
}

static bool full_backlog(unsigned round)
{
	struct sim_host *host = oracle.sites[0].host;

	host->accept_time = 200 * WEFT_MS;
	host->backlog = 2;
	storm(3 * oracle.site_count * host->accept_time);
	check(host->dials > 2 * oracle.site_count);
	return false;
}

static bool busy_is_no_refusal(unsigned round)
{
	struct actor *dialer = script_start(0), *busy = script_start(1);

	busy->process->out_of_memory_until = sim_now + 3 * DIAL_TIMEOUT;
	check(!oracle_await(op_send(dialer, busy->site, SMALL, 0, FI_DELIVERY_COMPLETE),
			    4 * DIAL_TIMEOUT));
	return false;
}

static struct sim_message *reset_answers(struct sim_end *from, struct sim_message *message)
{
	if (message->kind == SIM_ACCEPT)
		message->kind = SIM_RESET;
	return message;
}

static bool reset_handshake_is_no_refusal(unsigned round)
{
	struct actor *dialer = script_start(0), *acceptor = script_start(1);
	struct op *send = op_send(dialer, acceptor->site, SMALL, 0, FI_DELIVERY_COMPLETE);

	sim_core.tamper = reset_answers;
	oracle_run(3 * DIAL_TIMEOUT);
	check(send->state == OP_PENDING);
	return false;
}

/* The host that took a dial reboots before its stopped process has answered. */
static bool taken_dial_is_lost(unsigned round)
{
	struct actor *dialer, *victim;
	struct op *send;

	use_default_timeout();
	dialer = script_start(0);
	victim = script_start(1);
	victim->process->suspended_until = sim_now + 40 * WEFT_SECOND;
	send = op_send(dialer, victim->site, SMALL, 0, FI_DELIVERY_COMPLETE);
	oracle_run(35 * WEFT_SECOND);
	check(sim_core.newest->number == 1);
	actor_kill(victim, true);
	actor_start(victim->site);
	check(!oracle_await(send, 35 * WEFT_SECOND));
	return false;
}

static uint64_t last_dials[8];

static struct sim_message *note_dial(struct sim_end *from, struct sim_message *message)
{
	for (size_t i = 0; i < weft_count(last_dials); i++) {
		if (from->rail->host == oracle.sites[i].host)
			last_dials[i] = sim_now;
	}
	return message;
}

/* Dialers that began together do not stay in step. */
static bool back_off_has_jitter(unsigned round)
{
	uint64_t earliest = SIM_NEVER, latest = 0;

	sim_core.tamper = note_dial;
	for (size_t i = 0; i < weft_count(last_dials); i++)
		op_send(script_start(i), &oracle.sites[weft_count(last_dials)], SMALL, 0, 0);
	oracle_run(DIAL_TIMEOUT * 2 / 3 - MOMENT * 5);
	for (size_t i = 0; i < weft_count(last_dials); i++) {
		earliest = MIN(earliest, last_dials[i]);
		latest = MAX(latest, last_dials[i]);
	}
	check(latest - earliest > MOMENT);
	return false;
}

const struct sim_case slow_peer_cases[] = {
	{ CASE(long_outage_by_default), .sites = 2 },
	{ CASE(address_removed), .sites = 2 },
	{ CASE(idle_time_is_no_silence), .sites = 2 },
	{ CASE(slow_transfer), .sites = 2 },
	{ CASE(slow_packet), .sites = 2, .only = "tcp" },
	{ CASE(slow_acceptor), .sites = 61 },
	{ CASE(full_backlog), .sites = 31, .only = "verbs" },
	{ CASE(busy_is_no_refusal), .sites = 2 },
	{ CASE(reset_handshake_is_no_refusal), .sites = 2 },
	{ CASE(taken_dial_is_lost), .sites = 2, .only = "tcp" },
	{ CASE(back_off_has_jitter), .sites = weft_count(last_dials) + 1 },
	{ 0 },
};
