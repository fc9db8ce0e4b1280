/* Connection set-up: races, late starts and restarts. */
#include "cases/cases.h"
#include "wire/hello.h"

static void expect_one_connection(struct actor *first, struct actor *second)
{
	check(sim_core_connections_up() == 1);
	check(actor_counters(first, NULL).connections == 1 && !actor_counters(first, NULL).breaks);
	check(actor_counters(second, NULL).connections == 1 &&
	      !actor_counters(second, NULL).breaks);
	expect_no_warning();
}

/*
 * Both sides dial at once. Unless they compare the same two addresses, both dials lose or both win.
 */
static bool crossed_dials(unsigned round)
{
	struct actor *first = script_start(round), *second = script_start(!round);
	struct op *there = op_send(first, second->site, SMALL, 0, FI_DELIVERY_COMPLETE);
	struct op *back = op_send(second, first->site, SMALL, 0, FI_DELIVERY_COMPLETE);

	check(!oracle_await(there, WEFT_MS) && !oracle_await(back, WEFT_MS));
	oracle_settle();
	check(sim_core.newest->number == 2);
	expect_one_connection(first, second);
	return !round;
}

static struct sim_connection *loser;
static enum sim_kind first_held;

static bool hold_loser(const struct sim_channel *channel, const struct sim_message *message)
{
	return channel->from->connection == loser && message->kind >= first_held;
}

/* The losing dial's request, rejection or shutdown arrives when the winner already has traffic. */
static bool late_loser(unsigned round)
{
	static const enum sim_kind kinds[] = { SIM_REQUEST, SIM_ACCEPT, SIM_END };
	struct actor *low = script_start(0), *high = script_start(1);
	enum sim_kind held = kinds[round % weft_count(kinds)];
	bool is_under_way;

	op_send(low, high->site, SMALL, 0, 0);
	loser = sim_core.newest;
	op_send(high, low->site, SMALL, 0, 0);
	check(loser && loser != sim_core.newest);
	first_held = held == SIM_END ? SIM_REQUEST : held;
	sim_core.hold = hold_loser;
	script_deliver(high, low, SMALL, MOMENT);
	/* The losing dial is shut down by now. Deliver its request, and hold its disconnect. */
	if (held == SIM_END) {
		first_held = SIM_END;
		sim_channel_step(&loser->dialer.wire);
	}
	script_everything(low, high);
	script_everything(high, low);
	is_under_way = script_advance(round / weft_count(kinds) * 16);
	check(loser->dialer.wire.count || loser->acceptor.wire.count);
	oracle_settle();
	expect_one_connection(low, high);
	return is_under_way;
}

/*
 * A dial that was abandoned long ago reaches a restarted peer, whose own send must not fail with
 * it.
 */
static bool abandoned_dial(unsigned round)
{
	struct actor *low = script_start(0), *high = script_start(1);
	struct op *send;

	op_send(low, high->site, SMALL, 0, 0);
	loser = sim_core.newest;
	first_held = SIM_REQUEST;
	sim_core.hold = hold_loser;
	script_deliver(high, low, SMALL, MOMENT);
	send = op_send(low, high->site, VAST, 0, 0);
	actor_kill(high, false);
	high = actor_start(high->site);
	check(oracle_await(send, SILENCE_TIMEOUT) == FI_WEFT_RESTARTED);
	sim_channel_step(&loser->dialer.wire);
	oracle_run(MOMENT);
	send = op_send(high, low->site, SMALL, 0, FI_DELIVERY_COMPLETE);
	sim_core_release();
	check(!oracle_await(send, WEFT_SECOND));
	return false;
}

/* Lets the held dial's request through, and its disconnect only after the listener has acted. */
static void deliver_loser(void)
{
	first_held = SIM_END;
	sim_channel_step(&loser->dialer.wire);
	oracle_run(MOMENT);
	sim_core_release();
	oracle_run(MOMENT);
}

/*
 * The losing dial is read only after its dialer has said goodbye. It must not bring the peer back,
 * or an inject would get an error entry instead of being dropped.
 */
static bool loser_outlasts_its_dialer(unsigned round)
{
	struct actor *low = script_start(0), *high = script_start(1);
	struct site *site = low->site;

	op_send(low, high->site, SMALL, 0, 0);
	loser = sim_core.newest;
	first_held = SIM_REQUEST;
	sim_core.hold = hold_loser;
	script_deliver(high, low, SMALL, MOMENT);
	actor_close(low);
	oracle_run(MOMENT);
	deliver_loser();
	check(!actor_counters(high, NULL).accepts && !actor_counters(high, NULL).breaks);
	op_send(high, site, SMALL, 0, AS_INJECT);
	oracle_run(DIAL_TIMEOUT + WEFT_SECOND);
	check(actor_counters(high, NULL).dropped_injects == 1);
	expect_no_warning();
	return false;
}

/* A dial is accepted after its dialer has closed. Nothing has gone wrong, so nobody warns. */
static bool dialer_leaves_before_the_accept(unsigned round)
{
	struct actor *dialer = script_start(0), *acceptor = script_start(1);

	op_send(dialer, acceptor->site, VAST, 0, 0);
	loser = sim_core.newest;
	first_held = SIM_REQUEST;
	sim_core.hold = hold_loser;
	actor_close(dialer);
	deliver_loser();
	check(actor_counters(acceptor, NULL).accepts == 1);
	check(!actor_counters(acceptor, NULL).connections);
	expect_no_warning();
	return false;
}

static bool late_start(unsigned round)
{
	struct actor *early = script_start(0);
	struct op *send = op_send(early, &oracle.sites[1], SMALL, 0, FI_DELIVERY_COMPLETE);
	struct actor *late;

	oracle_run(round ? DIAL_TIMEOUT + WEFT_SECOND : DIAL_TIMEOUT - WEFT_SECOND);
	late = script_start(1);
	check(oracle_await(send, WEFT_SECOND) == (round ? FI_WEFT_REFUSED : FI_WEFT_OK));
	script_deliver(early, late, SMALL, MOMENT);
	return !round;
}

/* A host reboots without closing its connections, so the old one still looks established. */
static bool silent_restart(unsigned round)
{
	struct actor *survivor = script_start(round & 1), *victim = script_start(!(round & 1));
	struct op *send;

	script_deliver(survivor, victim, SMALL, MOMENT);
	send = op_send(survivor, victim->site, VAST, 0, 0);
	oracle_run(MOMENT);
	actor_kill(victim, true);
	victim = actor_start(victim->site);
	/* The survivor first asks whether the old process is still there. */
	if (round & 2)
		script_deliver(victim, survivor, SMALL, 2 * WEFT_SECOND);
	check(oracle_await(send, SILENCE_TIMEOUT) == FI_WEFT_RESTARTED);
	script_deliver(survivor, victim, SMALL, MOMENT);
	return round < 3;
}

/* An unreachable peer appears just before the silence timeout. Its own send must still succeed. */
static bool first_contact_at_the_deadline(unsigned round)
{
	struct actor *waiter = script_start(round & 1), *late = script_start(!(round & 1));
	uint64_t margin = (round / 2) * 5 * WEFT_US;

	actor_impair(waiter);
	late->site->host->silent_until = sim_now + SILENCE_TIMEOUT - margin;
	op_send(waiter, late->site, SMALL, 0, FI_DELIVERY_COMPLETE);
	oracle_run(SILENCE_TIMEOUT - margin);
	check(!oracle_await(op_send(late, waiter->site, SMALL, 0, FI_DELIVERY_COMPLETE),
			    WEFT_SECOND));
	return round < 80;
}

/* A send that waits for credit from one process must not go to that process's successor. */
static bool withheld_restart(unsigned round)
{
	struct actor *sender = script_start(0), *victim;
	struct op *withheld;

	sim_set("UNEXPECTED_CAP", "1");
	victim = script_start(1);
	check(!oracle_await(op_send(sender, victim->site, SMALL, 0, FI_DELIVERY_COMPLETE), MOMENT));
	withheld = op_send(sender, victim->site, SMALL, 0, 0);
	actor_kill(victim, false);
	actor_start(victim->site);
	check(oracle_await(withheld, SILENCE_TIMEOUT) == FI_WEFT_RESTARTED);
	return false;
}

/*
 * A post finds the queue full, and makes progress. That frees a slot only by failing the sends to a
 * closed peer, so the post must be refused too.
 */
static bool restart_makes_room(unsigned round)
{
	struct actor *sender, *leaver;

	oracle.queue_size = 1;
	sender = script_start(0);
	sim_set("UNEXPECTED_CAP", "1");
	leaver = script_start(1);
	check(!oracle_await(op_send(sender, leaver->site, SMALL, 0, FI_DELIVERY_COMPLETE), MOMENT));
	op_send(sender, leaver->site, SMALL, 0, 0);
	sender->process->suspended_until = sim_now + LINGER;
	actor_close(leaver);
	script_start(1);
	sim_run(sender->process->suspended_until - sim_now);
	check(op_send(sender, leaver->site, SMALL, 0, 0)->state == OP_REFUSED);
	return false;
}

/*
 * As withheld_restart, but the peer has dropped the session, and dies at any step of reconnecting.
 */
static bool forgotten_then_restart(unsigned round)
{
	struct actor *sender = script_start(0), *victim;
	struct op *withheld;
	bool again;

	sim_set("UNEXPECTED_CAP", "1");
	sim_set("SILENCE_TIMEOUT", "100ms");
	victim = script_start(1);
	actor_impair(victim);
	check(!oracle_await(op_send(sender, victim->site, SMALL, 0, FI_DELIVERY_COMPLETE), MOMENT));
	withheld = op_send(sender, victim->site, SMALL, 0, 0);
	sim_connection_reset(sim_core.newest, 200 * WEFT_MS, WEFT_US);
	oracle_run(199 * WEFT_MS);
	again = script_advance(round);
	actor_kill(victim, false);
	actor_start(victim->site);
	oracle_await(withheld, SILENCE_TIMEOUT);
	return again;
}

/*
 * Only one side learns of a break. Its redial must replace the link that the other side still has.
 */
static bool half_open(unsigned round)
{
	struct actor *dialer = script_start(round & 1), *acceptor = script_start(!(round & 1));
	bool dialer_knows = round & 2;

	script_deliver(dialer, acceptor, SMALL, MOMENT);
	oracle_run(WEFT_SECOND);
	sim_connection_reset(sim_core.newest, dialer_knows ? WEFT_US : SIM_NEVER,
			     dialer_knows ? SIM_NEVER : WEFT_US);
	oracle_run(MOMENT);
	script_deliver(dialer_knows ? dialer : acceptor, dialer_knows ? acceptor : dialer, SMALL,
		       10 * MOMENT);
	return round < 3;
}

/* Probes find an idle link that is half open, before the other side has forgotten the session. */
static bool half_open_while_idle(unsigned round)
{
	struct actor *dialer = script_start(0), *acceptor = script_start(1);

	script_deliver(dialer, acceptor, SMALL, MOMENT);
	oracle_run(WEFT_SECOND);
	sim_connection_reset(sim_core.newest, round ? WEFT_US : SIM_NEVER,
			     round ? SIM_NEVER : WEFT_US);
	oracle_run(2 * SILENCE_TIMEOUT);
	script_deliver(dialer, acceptor, SMALL, MOMENT);
	return !round;
}

static bool hold_first_accept(const struct sim_channel *channel, const struct sim_message *message)
{
	return message->kind == SIM_ACCEPT && channel->from->connection->number == 1;
}

/*
 * The accept of the first dial is lost, and the acceptor redials. That still proves its address, so
 * a refusal there must later fail the send within the dial timeout.
 */
static bool lost_answer_proves_the_address(unsigned round)
{
	struct actor *dialer = script_start(0), *acceptor = script_start(1);
	struct op *send = op_send(dialer, acceptor->site, VAST, 0, 0);

	sim_core.hold = hold_first_accept;
	oracle_run(MOMENT);
	op_send(acceptor, dialer->site, SMALL, 0, 0);
	sim_connection_reset(sim_core.newest, 10 * MOMENT, WEFT_US);
	oracle_run(MOMENT);
	check(sim_core_connections_up() == 1);
	actor_kill(acceptor, false);
	check(oracle_await(send, DIAL_TIMEOUT + WEFT_SECOND) == FI_WEFT_REFUSED);
	return false;
}

static struct sim_message *change_version(struct sim_end *from, struct sim_message *message)
{
	const size_t version_offset = 4;

	if (message->kind == SIM_DATA || message->length != WEFT_HELLO_SIZE)
		return message;
	message->data[version_offset]++;
	/* If a reject's CRC were still that of our version, it would count as damaged. */
	message->data[WEFT_HELLO_SIZE - 1]++;
	return message;
}

static bool other_version(unsigned round)
{
	struct actor *dialer = script_start(0), *acceptor = script_start(1);

	actor_impair(acceptor);
	sim_core.tamper = change_version;
	check(oracle_await(op_send(dialer, acceptor->site, SMALL, 0, 0), MOMENT) ==
	      FI_WEFT_VERSION);
	return false;
}

const struct sim_case dial_cases[] = {
	{ CASE(crossed_dials), .sites = 2 },
	{ CASE(late_loser), .sites = 2 },
	{ CASE(abandoned_dial), .sites = 2 },
	{ CASE(loser_outlasts_its_dialer), .sites = 2 },
	{ CASE(dialer_leaves_before_the_accept), .sites = 2 },
	{ CASE(late_start), .sites = 2 },
	{ CASE(silent_restart), .sites = 2 },
	{ CASE(first_contact_at_the_deadline), .sites = 2 },
	{ CASE(withheld_restart), .sites = 2 },
	{ CASE(forgotten_then_restart), .sites = 2 },
	{ CASE(restart_makes_room), .sites = 2 },
	{ CASE(half_open), .sites = 2 },
	{ CASE(half_open_while_idle), .sites = 2 },
	{ CASE(lost_answer_proves_the_address), .sites = 2 },
	{ CASE(other_version), .sites = 2 },
	{ 0 },
};
