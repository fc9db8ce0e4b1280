/* Exit without fi_close. */
#include "world/exit.h"

#include "cases/cases.h"

#define INJECTS 100
#define UNTOUCHED 0x0badf00d

static void expect_injects(void)
{
	oracle.sites[0].actor->state = ACTOR_GONE;
	oracle_run(MOMENT);
	check(actor_counters(oracle.sites[1].actor, NULL).unexpected_depth == INJECTS);
}

/* With a connection or before it, through the core and then through shared memory. */
static bool exit_drains(unsigned round)
{
	struct actor *sender, *receiver;

	if (round >= 2)
		script_share_host(2);
	sender = script_start(0), receiver = script_start(1);
	if (round % 2)
		script_deliver(sender, receiver, SMALL, MOMENT);
	for (int i = 0; i < INJECTS; i++)
		op_send(sender, receiver->site, 1000, 0, AS_INJECT);
	sim_exit(sender->process, expect_injects);
	return round < 3;
}

/* No send is pending, so the exit handler has nothing to drain while a dial's thread still runs. */
static bool exit_while_dialing(unsigned round)
{
	struct actor *dialer = script_start(0), *other = script_start(1);

	sim_core.resolve_time = 2 * WEFT_SECOND;
	op_access(dialer, other->site, OP_READ, SMALL, 0, FI_WEFT_OK);
	check(dialer->process->threads == 2);
	sim_exit(dialer->process, NULL);
	return false;
}

static struct op *abandoned;

static void expect_untouched(void)
{
	check(buffer_holds(&abandoned->buffer, UNTOUCHED, SMALL));
}

/*
 * At exit a receive buffer may be on main's dead stack frame, so a waiting message must not fill
 * it.
 */
static bool exit_with_a_receive(unsigned round)
{
	struct actor *sender = script_start(0), *leaver = script_start(1);

	script_deliver(sender, leaver, SMALL, MOMENT);
	abandoned = op_receive(leaver, NULL, SMALL, 0, 0, round ? FI_TAGGED : 0);
	buffer_fill(&abandoned->buffer, UNTOUCHED);
	leaver->process->suspended_until = sim_now + MOMENT;
	op_send(sender, leaver->site, SMALL, 0, round ? FI_TAGGED : 0);
	sim_run(MOMENT);
	sim_exit(leaver->process, expect_untouched);
	/* In the original world, which did not exit, the next poll delivers the message. */
	check(!oracle_await(abandoned, 0));
	return !round;
}

const struct sim_case exit_cases[] = {
	{ CASE(exit_drains), .sites = 2 },
	{ CASE(exit_while_dialing), .sites = 2, .only = "verbs-1.17" },
	{ CASE(exit_with_a_receive), .sites = 2 },
	{ 0 },
};
