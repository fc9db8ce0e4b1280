/* Failure detection: which peers count as dead, and what the survivors report. */
#include <string.h>

#include "cases/cases.h"
#include "wire/packet.h"

static bool all_have_ended(void)
{
	return !(oracle.pending[OP_SEND] + oracle.pending[OP_READ] + oracle.pending[OP_WRITE] +
		 oracle.pending[OP_ATOMIC]);
}

static bool killed_at_any_step(unsigned round)
{
	struct actor *survivor = script_start(0), *victim = script_start(1),
		     *other = script_start(2);
	bool is_under_way;

	script_everything(survivor, victim);
	script_everything(victim, survivor);
	is_under_way = script_advance(3 * round);
	actor_kill(victim, false);
	script_receive_the_unexpected(victim, survivor);
	script_deliver(survivor, other, LARGE, MOMENT);
	oracle_run(5 * WEFT_SECOND);
	check(all_have_ended() && !actor_counters(survivor, victim->site).pending_ops);
	return is_under_way;
}

/* The peer's host goes silent. In the second round the device also retries for ever. */
static bool silent_death(unsigned round)
{
	struct actor *survivor = script_start(0), *victim = script_start(1);
	struct op *send = op_send(survivor, victim->site, VAST, 0, 0);

	oracle_run(MOMENT);
	sim_core.retry_time = round ? 0 : sim_core.retry_time;
	actor_impair(victim);
	victim->site->host->silent_until = sim_now + 2 * SILENCE_TIMEOUT;
	oracle_run(SILENCE_TIMEOUT - WEFT_SECOND);
	check(send->state == OP_PENDING);
	check(oracle_await(send, 2 * WEFT_SECOND) == FI_WEFT_SILENT);
	return !round;
}

static bool long_pause(unsigned round)
{
	struct actor *first = script_start(0), *second = script_start(1);
	const uint64_t pause = 3 * SILENCE_TIMEOUT;

	script_everything(first, second);
	script_advance(round / 2 * 20);
	/* Both compute, or both are suspended. */
	if (round % 2) {
		first->process->suspended_until = sim_now + pause;
		second->process->suspended_until = sim_now + pause + WEFT_SECOND;
	}
	sim_run(pause + WEFT_SECOND);
	oracle_settle();
	expect_no_warning();
	return round < 7;
}

/* A wire that is cut, or a peer that is suspended, until one back-off before the deadline. */
static bool nearly_too_long(unsigned round)
{
	struct actor *first = script_start(0), *second = script_start(1);
	uint64_t until = sim_now + SILENCE_TIMEOUT - 3 * WEFT_SECOND;
	bool is_under_way;

	script_everything(first, second);
	script_everything(second, first);
	is_under_way = script_advance(round / 2 * 12);
	if (round % 2)
		second->site->host->silent_until = until;
	else
		second->process->suspended_until = until;
	return is_under_way;
}

static bool break_on_data(const struct sim_channel *channel, const struct sim_message *message)
{
	if (message->kind != SIM_DATA)
		return false;
	sim_connection_reset(channel->from->connection, WEFT_US, WEFT_US);
	return true;
}

/* Every redial succeeds, and breaks before it has carried anything. */
static bool flapping_link(unsigned round)
{
	struct actor *sender, *receiver;
	struct op *send;

	sim_set("SILENCE_TIMEOUT", "10s");
	sender = script_start(0);
	receiver = script_start(1);
	actor_impair(receiver);
	sim_core.hold = break_on_data;
	send = op_send(sender, receiver->site, SMALL, 0, FI_DELIVERY_COMPLETE);
	check(oracle_await(send, 11 * WEFT_SECOND) == FI_WEFT_SILENT);
	check(sim_core.newest->number > 10 && sim_core.newest->number < 1000);
	/*
	 * The log is rate-limited: an initial burst, two lines a second, and the lost peer's
	 * history.
	 */
	check(sim_log_count(sender->process, "") < 60 && sim_log_count(receiver->process, "") < 60);
	check(sim_log_count(sender->process, "history of") == 8);
	/* It tells of the breaks, whether or not the first line that it still holds is one. */
	check(sim_log_count(sender->process, "x1: connection lost") >= 2);
	return false;
}

/* Replaces the first site's frames by one of an invalid type, behind a valid packet header. */
static struct sim_message *spoil_frames(struct sim_end *from, struct sim_message *message)
{
	uint8_t packet[WEFT_PACKET_HEADER + 1] = { 0 };

	if (from->process != oracle.sites[0].actor->process || message->kind != SIM_DATA ||
	    message->length <= WEFT_PACKET_HEADER)
		return message;
	memcpy(packet, message->data, WEFT_PACKET_HEADER);
	return sim_message_edit(message, packet, sizeof(packet));
}

/* Each replay brings the bad frame again. The receiver has work pending, so it redials too. */
static bool bad_frame_backs_off(unsigned round)
{
	struct actor *sender = script_start(0), *receiver = script_start(1);

	op_send(receiver, sender->site, VAST, 0, 0);
	oracle_run(MOMENT);
	sim_core.tamper = spoil_frames;
	op_send(sender, receiver->site, SMALL, 0, 0);
	oracle_run(MOMENT);
	check(sim_core.newest->number > 2 && sim_core.newest->number < 30);
	oracle_run(5 * WEFT_SECOND);
	check(sim_core.newest->number < 100);
	return false;
}

/*
 * Each link delivers a message before it breaks, so the side with a pending send must not back off.
 */
static bool useful_link_is_replaced_at_once(unsigned round)
{
	struct actor *waiter = script_start(0), *talker = script_start(1);

	op_send(waiter, talker->site, VAST, 0, 0);
	for (int flap = 0; flap < 12; flap++) {
		oracle_run(MOMENT);
		check(actor_counters(waiter, NULL).connections == 1);
		script_deliver(talker, waiter, SMALL, MOMENT);
		script_reset_all();
	}
	return false;
}

/* A send completes, and then the wire loses it and falls silent for longer than the deadline. */
static void lose_a_completed_send(struct actor *sender, struct actor *receiver)
{
	script_deliver(sender, receiver, SMALL, MOMENT);
	actor_impair(receiver);
	receiver->site->host->silent_until = sim_now + 2 * SILENCE_TIMEOUT;
	check(!oracle_await(op_send(sender, receiver->site, SMALL, 0, 0), MOMENT));
	sim_connection_reset(sim_core.newest, SIM_NEVER, SIM_NEVER);
}

static bool no_silent_gap(unsigned round)
{
	struct actor *sender = script_start(0), *receiver = script_start(1);
	struct op *next;

	lose_a_completed_send(sender, receiver);
	oracle_run((round ? 20 : 2) * SILENCE_TIMEOUT + WEFT_SECOND);
	next = op_send(sender, receiver->site, SMALL, 0, 0);
	check(oracle_await(next, WEFT_SECOND) == FI_WEFT_GAP);
	check(sim_log_count(sender->process, "abandoned"));
	script_deliver(sender, receiver, SMALL, MOMENT);
	return !round;
}

static bool gap_is_not_inherited(unsigned round)
{
	struct actor *sender = script_start(0), *receiver = script_start(1);

	lose_a_completed_send(sender, receiver);
	oracle_run(20 * SILENCE_TIMEOUT);
	/* The old process comes back by its own dial, and then dies. */
	script_deliver(receiver, sender, SMALL, WEFT_SECOND);
	actor_kill(receiver, false);
	oracle_run(20 * SILENCE_TIMEOUT);
	script_deliver(sender, script_start(1), SMALL, WEFT_SECOND);
	return false;
}

static bool held_frames_leave(unsigned round)
{
	struct actor *sender = script_start(0), *receiver = script_start(1);

	script_deliver(sender, receiver, SMALL, MOMENT);
	oracle_run(round & 2 ? WEFT_SECOND : 0);
	for (int i = 0; i < 8; i++)
		op_send(sender, receiver->site, SMALL, 0, round & 1 ? FI_MORE : AS_INJECT);
	sim_run(WEFT_MS + 100 * WEFT_US);
	actor_poll(receiver);
	check(actor_counters(receiver, NULL).unexpected_depth == 8);
	return round < 3;
}

const struct sim_case life_cases[] = {
	{ CASE(killed_at_any_step), .sites = 3 },
	{ CASE(silent_death), .sites = 2 },
	{ CASE(long_pause), .sites = 2 },
	{ CASE(nearly_too_long), .sites = 2 },
	{ CASE(flapping_link), .sites = 2 },
	{ CASE(bad_frame_backs_off), .sites = 2 },
	{ CASE(useful_link_is_replaced_at_once), .sites = 2 },
	{ CASE(no_silent_gap), .sites = 2 },
	{ CASE(gap_is_not_inherited), .sites = 2 },
	{ CASE(held_frames_leave), .sites = 2 },
	{ 0 },
};
