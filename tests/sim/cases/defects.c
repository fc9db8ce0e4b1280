/* Defects of the cores that show only if something happens between two calls to them. */
#include <errno.h>

#include <infiniband/verbs.h>

#include "cases/cases.h"

static struct sim_connection *doomed;

static bool hold_doomed(const struct sim_channel *channel, const struct sim_message *message)
{
	return channel == &doomed->acceptor.events ||
	       (channel == &doomed->dialer.wire && message->kind == SIM_DATA);
}

static void (*late_fault)(void);

/*
 * The acceptor is preempted just after an empty poll. Meanwhile a fault strikes, and its peer
 * redials.
 */
static void preempt_acceptor(const struct fid *queue)
{
	if (sim_current != doomed->acceptor.process || queue->fclass != FI_CLASS_CQ)
		return;
	sim_core.found_empty = NULL;
	doomed->acceptor.process->suspended_until = sim_now + MOMENT;
	late_fault();
	sim_connection_reset(doomed, WEFT_US, SIM_NEVER);
	sim_run(MOMENT);
}

static void replace_after(void (*last_event)(void), struct actor *acceptor)
{
	late_fault = last_event;
	sim_core.found_empty = preempt_acceptor;
	actor_poll(acceptor);
	check(doomed->acceptor.state == SIM_CLOSED);
}

static void land_data(void)
{
	sim_channel_step(&doomed->dialer.wire);
}

/* A link is replaced before its FI_CONNECTED is read, and after data has come on it. */
static bool unread_before_connected(unsigned round)
{
	struct actor *dialer = script_start(0), *acceptor = script_start(1);

	op_send(dialer, acceptor->site, SMALL, 0, FI_DELIVERY_COMPLETE);
	doomed = sim_core.newest;
	sim_core.hold = hold_doomed;
	oracle_run(MOMENT);
	check(doomed->dialer.wire.count && !actor_counters(acceptor, NULL).connections);
	replace_after(land_data, acceptor);
	check(!doomed->acceptor.was_shut_down);
	return false;
}

static void exceed_retries(void)
{
	sim_end_break(&doomed->acceptor, IBV_WC_RETRY_EXC_ERR);
}

static void exceed_retries_without_memory(void)
{
	exceed_retries();
	doomed->acceptor.process->out_of_memory_until = sim_now + 2 * MOMENT;
}

/* A link is replaced just after a send has failed on it. */
static bool unread_failure(unsigned round)
{
	struct actor *dialer = script_start(0), *acceptor = script_start(1);

	op_send(dialer, acceptor->site, VAST, 0, 0);
	oracle_run(MOMENT);
	doomed = sim_core.newest;
	op_send(acceptor, dialer->site, SMALL, 0, FI_DELIVERY_COMPLETE);
	replace_after(round ? exceed_retries_without_memory : exceed_retries, acceptor);
	return !round;
}

static bool is_met_before_sleep;

static struct sim_message *hang_up(struct sim_end *from, struct sim_message *message)
{
	if (message->kind == SIM_REJECT)
		message->kind = SIM_END;
	return message;
}

/*
 * Leaves errno set, as a failed accept(2) does. In one round, fi_trywait finds the dial's failure.
 */
static void set_stale_errno(const struct fid *queue)
{
	struct sim_channel *events = &sim_core.newest->dialer.events;

	if (is_met_before_sleep && queue->fclass == FI_CLASS_EQ && events->count)
		sim_channel_step(events);
	errno = EMFILE;
}

/* The peer hangs up on every dial. A stale errno must not be reported as the cause. */
static bool stale_errno(unsigned round)
{
	struct actor *dialer;
	struct op *send;

	sim_set("SILENCE_TIMEOUT", "5s");
	dialer = script_start(0);
	is_met_before_sleep = round;
	sim_core.tamper = hang_up;
	send = op_send(dialer, &oracle.sites[1], SMALL, 0, 0);
	sim_core.found_empty = set_stale_errno;
	sim_run(6 * WEFT_SECOND);
	check(oracle_await(send, 0) == FI_WEFT_SILENT);
	check(FI_WEFT_CORE_ERROR(send->cause) == FI_EIO);
	return !round;
}

const struct sim_case defect_cases[] = {
	{ CASE(unread_before_connected), .sites = 2, .only = "verbs" },
	{ CASE(unread_failure), .sites = 2, .only = "verbs-2.6" },
	{ CASE(stale_errno), .sites = 2, .only = "tcp-1.17" },
	{ 0 },
};
