/* Short writes that the acknowledgement of their packet completes. */
#include "cases/cases.h"

static struct actor *initiator, *target;

static void start(void)
{
	initiator = script_start(0);
	target = script_start(1);
	script_deliver(initiator, target, SMALL, MOMENT);
}

static struct op *post_write(enum fi_weft_cause provoked)
{
	return op_access(initiator, target->site, OP_WRITE, SMALL, 0, provoked);
}

static bool good_write_gets_no_frame(unsigned round)
{
	uint64_t frames;

	start();
	frames = actor_counters(target, initiator->site).frames_sent;
	check(!oracle_await(post_write(FI_WEFT_OK), MOMENT));
	check(actor_counters(target, initiator->site).frames_sent == frames);
	return false;
}

/* An acknowledgement comes before its packet's frames, and after a break before many of them. */
static bool refusal_is_never_overtaken(unsigned round)
{
	bool more;

	start();
	for (int i = 0; i < 3; i++) {
		op_send(target, initiator->site, SMALL, 0, 0);
		post_write(FI_WEFT_BAD_RANGE);
		post_write(FI_WEFT_OK);
	}
	more = script_advance(round);
	if (more)
		script_reset_all();
	oracle_run(5 * MOMENT);
	check(!oracle.pending[OP_WRITE]);
	return more;
}

static struct op *late_write;

static void post_late_write(struct sim_timer *timer)
{
	late_write = post_write(FI_WEFT_BAD_KEY);
}

/* The target has a message to deliver, so it acknowledges packets before its goodbye. */
static bool closing_target_completes_no_write(unsigned round)
{
	struct sim_timer timer = { .fire = post_late_write };

	start();
	for (int i = 0; i < 600; i++)
		op_send(target, initiator->site, 16000, 0, FI_TAGGED | AS_INJECT);
	sim_timer_set(&timer, sim_now + WEFT_US);
	actor_close(target);
	check(oracle_await(late_write, MOMENT));
	return false;
}

const struct sim_case quiet_write_cases[] = {
	{ CASE(good_write_gets_no_frame), .sites = 2, .only = "tcp" },
	{ CASE(refusal_is_never_overtaken), .sites = 2, .only = "tcp" },
	{ CASE(closing_target_completes_no_write), .sites = 2, .only = "tcp-2.6-shared" },
	{ 0 },
};
