/*
 * Long transfers: how they share a link with other traffic, and what happens if their source
 * faults.
 */
#include "cases/cases.h"

/* 100 Mbit/s, and about a second's worth of it. */
#define RATE 12500000
#define BULK (12 << 20)

static struct op *transfer(struct actor *from, struct actor *to, size_t size)
{
	op_receive(to, from->site, size, 0, 0, 0);
	return op_send(from, to->site, size, 0, 0);
}

static bool short_message_passes_a_transfer(unsigned round)
{
	struct actor *sender = script_start(0), *receiver = script_start(1);

	sender->site->host->rails->rate = RATE;
	transfer(sender, receiver, BULK);
	oracle_run(300 * WEFT_MS);
	script_deliver(sender, receiver, SMALL, 150 * WEFT_MS);
	return false;
}

static bool transfers_are_full_duplex(unsigned round)
{
	struct actor *first = script_start(0), *second = script_start(1);

	first->site->host->rails->rate = second->site->host->rails->rate = RATE;
	transfer(first, second, BULK);
	oracle_run(round * 100 * WEFT_MS);
	transfer(second, first, BULK);
	oracle_run(BULK * WEFT_SECOND / RATE * 7 / 5);
	check(!oracle.pending[OP_SEND]);
	return !round;
}

/* The reply to a read is dropped, or breaks off. What follows it must not be taken for it. */
static bool source_faults(unsigned round)
{
	static const unsigned thousandths[] = { 0, 1, 500, 999 };
	struct actor *sender = script_start(0), *receiver = script_start(1);
	unsigned followers = round / weft_count(thousandths);

	actor_impair(sender);
	sender->process->reply_faults = 1;
	sender->process->sent_before_fault = thousandths[round % weft_count(thousandths)];
	for (unsigned i = 0; i <= followers; i++)
		transfer(sender, receiver, VAST);
	oracle_run(MOMENT);
	check(!sender->process->reply_faults);
	return round + 1 < 3 * weft_count(thousandths);
}

/* Two ranks both send before they receive. */
static bool unmatched_sends_complete(unsigned round)
{
	static const size_t sizes[] = { 80 << 10, 128 << 10, (128 << 10) + 1, 80 << 10 };
	struct actor *first = script_start(0), *second = script_start(1);
	uint64_t flags = round == 3 ? FI_MATCH_COMPLETE : 0;

	script_deliver(first, second, SMALL, MOMENT);
	/* The first of each side's may be sent whole, and the second is offered. */
	for (unsigned i = 0; i < 2; i++) {
		op_send(first, second->site, sizes[round], 0, flags);
		op_send(second, first->site, sizes[round], 0, flags);
	}
	oracle_run(5 * MOMENT);
	check(oracle.pending[OP_SEND] == (round < 2 ? 0 : 4));
	return round + 1 < weft_count(sizes);
}

/* The receiver reads nothing of a lone message. Those that follow it at once are offered. */
static bool lone_message_needs_no_round_trip(unsigned round)
{
	struct actor *sender = script_start(0), *receiver = script_start(1);
	const size_t size = round ? 128 << 10 : 100000;
	struct op *send;

	script_deliver(sender, receiver, SMALL, MOMENT);
	receiver->process->suspended_until = sim_now + MOMENT;
	send = transfer(sender, receiver, size);
	transfer(sender, receiver, size);
	check(!oracle_await(send, MOMENT / 2) && oracle.pending[OP_SEND] == 1);
	oracle_run(2 * MOMENT);
	check(!oracle.pending[OP_RECEIVE] && actor_counters(receiver, NULL).direct_bytes == size);
	return !round;
}

static bool parts_outlive_a_break(unsigned round)
{
	struct actor *sender = script_start(0), *receiver = script_start(1);
	bool more;

	script_deliver(sender, receiver, SMALL, MOMENT);
	op_send(sender, receiver->site, LARGE, 0, 0);
	more = script_advance(round) && !actor_counters(receiver, NULL).unexpected_depth;
	script_reset_all();
	oracle_settle();
	check(actor_counters(receiver, NULL).eager_received == 2);
	return more;
}

/* Lone messages stop being timed, which costs the next burst one packet, and later ones none. */
static bool burst_after_lone_messages_is_corked(unsigned round)
{
	struct actor *sender = script_start(0), *receiver = script_start(1);

	script_deliver(sender, receiver, SMALL, MOMENT);
	for (unsigned i = 0; i < 40; i++) {
		transfer(sender, receiver, SMALL);
		oracle_run(WEFT_MS / 4);
		transfer(receiver, sender, SMALL);
		oracle_run(WEFT_MS / 4);
	}
	for (unsigned expected = 3; expected >= 2; expected--) {
		uint64_t packets = actor_counters(sender, NULL).packets_sent;

		for (unsigned i = 0; i < 8; i++)
			transfer(sender, receiver, SMALL);
		oracle_run(WEFT_MS);
		check_equal(actor_counters(sender, NULL).packets_sent - packets, expected);
	}
	return false;
}

/* Packets fill and leave, so no frame is corked for long, although the burst lasts. */
static bool long_burst_needs_no_timer(unsigned round)
{
	struct actor *sender = script_start(0), *receiver = script_start(1);

	script_deliver(sender, receiver, SMALL, MOMENT);
	for (unsigned i = 0; i < 200; i++) {
		transfer(sender, receiver, 20000);
		sim_run(25 * WEFT_US);
	}
	check(!actor_counters(sender, NULL).timer_flushes);
	oracle_run(MOMENT);
	check(actor_counters(sender, NULL).packets_sent < 50);
	return false;
}

const struct sim_case transfer_cases[] = {
	{ CASE(short_message_passes_a_transfer), .sites = 2, .only = "tcp" },
	{ CASE(transfers_are_full_duplex), .sites = 2, .only = "tcp" },
	{ CASE(source_faults), .sites = 2, .only = "tcp" },
	{ CASE(unmatched_sends_complete), .sites = 2, .only = "tcp" },
	{ CASE(lone_message_needs_no_round_trip), .sites = 2 },
	{ CASE(parts_outlive_a_break), .sites = 2, .only = "verbs" },
	{ CASE(burst_after_lone_messages_is_corked), .sites = 2 },
	{ CASE(long_burst_needs_no_timer), .sites = 2, .only = "tcp" },
	{ 0 },
};
