/* Closing an endpoint or a region: what must still be delivered, and how long fi_close may take. */
#include "cases/cases.h"

static bool closed_at_any_step(unsigned round)
{
	struct actor *stayer = script_start(0), *leaver = script_start(1);
	bool is_under_way;
	uint64_t start;

	script_everything(stayer, leaver);
	script_everything(leaver, stayer);
	is_under_way = script_advance(3 * round);
	start = sim_now;
	actor_close(leaver);
	check(sim_now - start < WEFT_SECOND);
	return is_under_way;
}

/* The injects must arrive, even if the connection breaks while the sender lingers. */
static bool close_drains(unsigned round)
{
	struct actor *sender = script_start(0), *receiver = script_start(1);

	if (round)
		script_deliver(sender, receiver, SMALL, MOMENT);
	for (int i = 0; i < 100; i++)
		op_send(sender, receiver->site, 1000, 0, AS_INJECT);
	if (round == 2)
		script_reset_all();
	actor_close(sender);
	oracle_settle();
	if (round < 2)
		expect_no_warning();
	return round < 2;
}

/* The read has completed, and the target closes the region before it has read the reader's DONE. */
static bool region_closed_after_read(unsigned round)
{
	struct actor *reader = script_start(0), *target = script_start(1);
	struct op *read = op_access(reader, target->site, OP_READ, LARGE, 0, FI_WEFT_OK);

	while (read->state == OP_PENDING) {
		check(script_advance(1));
		actor_poll(reader);
	}
	target->process->suspended_until = sim_now + WEFT_MS;
	sim_run(WEFT_MS);
	op_revoke(read);
	oracle_settle();
	expect_no_warning();
	return false;
}

static bool linger_is_bounded(unsigned round)
{
	struct actor *sender = script_start(0);
	uint64_t start;

	for (size_t i = 1; i < oracle.site_count; i++) {
		struct actor *receiver = script_start(i);

		script_deliver(sender, receiver, SMALL, MOMENT);
		actor_impair(receiver);
		receiver->process->suspended_until = sim_now + 3 * LINGER;
		op_send(sender, receiver->site, SMALL, 0, AS_INJECT);
	}
	start = sim_now;
	actor_close(sender);
	check(sim_now - start >= LINGER - WEFT_SECOND && sim_now - start < LINGER + WEFT_SECOND);
	return false;
}

static bool idle_close_is_prompt(unsigned round)
{
	struct actor *leaver = script_start(0), *stopped = script_start(1);
	uint64_t start;

	script_deliver(round ? leaver : stopped, round ? stopped : leaver, SMALL, MOMENT);
	oracle_run(WEFT_SECOND);
	start = sim_now;
	stopped->process->suspended_until = start + LINGER;
	actor_close(leaver);
	check(sim_now - start < 100 * WEFT_MS);
	return !round;
}

/* The injects take twice the linger to leave, and all of them must arrive. */
static bool linger_counts_from_progress(unsigned round)
{
	struct actor *sender = script_start(0), *receiver = script_start(1);
	uint64_t start = sim_now;

	sender->site->host->rails->rate = 50000;
	for (int i = 0; i < 1000; i++)
		op_send(sender, receiver->site, 1000, 0, AS_INJECT);
	actor_close(sender);
	check(sim_now - start >= 2 * LINGER);
	return false;
}

const struct sim_case close_cases[] = {
	{ CASE(closed_at_any_step), .sites = 2 },
	{ CASE(close_drains), .sites = 2 },
	{ CASE(region_closed_after_read), .sites = 2 },
	{ CASE(linger_is_bounded), .sites = 4 },
	{ CASE(idle_close_is_prompt), .sites = 2 },
	{ CASE(linger_counts_from_progress), .sites = 2 },
	{ 0 },
};
