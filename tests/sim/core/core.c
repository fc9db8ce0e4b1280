/* The simulated core as a whole, and the faults that a test can make it suffer. */
#include "core/objects.h"

struct sim_core sim_core;

void sim_core_open(enum sim_transport transport, uint32_t release)
{
	sim_core = (struct sim_core){
		.transport = transport,
		.release = release,
		.latency = 10 * WEFT_US,
		.retry_time = 500 * WEFT_MS,
		.keys_linger = true,
		.cq_limit = 32767,
		.queue_pair_limit = 1 << 18,
		.srx_limit = 32767,
	};
	sim_eq_reset();
	sim_listener_reset();
}

void sim_core_each_end(void (*visit)(struct sim_end *end))
{
	for (struct sim_connection *each = sim_core.newest; each; each = each->previous) {
		visit(&each->dialer);
		visit(&each->acceptor);
	}
}

static void empty_end(struct sim_end *end)
{
	sim_channel_cut(&end->wire, 0);
	sim_channel_cut(&end->events, 0);
	sim_messages_drop(&end->inbox);
}

void sim_core_close(void)
{
	sim_core_each_end(empty_end);
	sim_core.newest = NULL;
}

static void release_end(struct sim_end *end)
{
	sim_channel_release(&end->wire);
	sim_channel_release(&end->events);
}

void sim_core_release(void)
{
	sim_core.hold = NULL;
	sim_core_each_end(release_end);
}

static bool is_up(const struct sim_connection *connection)
{
	const struct sim_end *dialer = &connection->dialer, *acceptor = &connection->acceptor;

	return dialer->state == SIM_CONNECTED && dialer->may_send &&
	       acceptor->state == SIM_CONNECTED && acceptor->may_send;
}

unsigned sim_core_connections_up(void)
{
	unsigned count = 0;

	for (const struct sim_connection *each = sim_core.newest; each; each = each->previous)
		count += is_up(each);
	return count;
}

static void sever(struct sim_end *from, uint64_t delay)
{
	const struct sim_message *lost = TAILQ_FIRST(&from->wire.messages);
	/* A handshake always fails in the end, even if this end was never to learn of the reset. */
	bool is_dialing = from->other->state == SIM_CONNECTING;

	if (delay == SIM_NEVER && from->rail)
		from->rail->was_faulty = true;
	if (lost && delay == SIM_NEVER)
		sim_connection_bounce(from->other, lost);
	sim_channel_cut(&from->wire, 0);
	from->wire.is_severed = true;
	if (delay != SIM_NEVER || is_dialing)
		sim_channel_append(&from->wire, sim_message_make(SIM_RESET, NULL, 0),
				   delay == SIM_NEVER ? sim_core.retry_time : delay);
}

void sim_connection_reset(struct sim_connection *connection, uint64_t dialer_delay,
			  uint64_t acceptor_delay)
{
	sim_trace("connection %u is reset", connection->number);
	sever(&connection->acceptor, dialer_delay);
	sever(&connection->dialer, acceptor_delay);
}

static void reveal_end(struct sim_end *end)
{
	if (end->wire.is_severed && !end->wire.count && end->other->state == SIM_CONNECTED)
		sim_channel_append(&end->wire, sim_message_make(SIM_RESET, NULL, 0), WEFT_US);
	/* Verbs in 1.17 raises no event for a failed queue pair, so an idle one needs this. */
	if (end->state == SIM_BROKEN && end->may_send && sim_end_is_verbs(end) && sim_is_old())
		sim_end_report(end, FI_SHUTDOWN, NULL, 0);
}

void sim_core_reveal_resets(void)
{
	sim_core_each_end(reveal_end);
}

static void kill_end(struct sim_end *end, const struct sim_process *process, bool with_host)
{
	if (end->process != process || end->state == SIM_UNUSED || end->has_left)
		return;
	if (with_host) {
		sim_channel_cut(&end->wire, 0);
		end->has_left = true;
	} else {
		sim_connection_leave(end);
	}
}

void sim_core_kill(struct sim_process *process, bool with_host)
{
	sim_trace("%s is killed%s", process->name, with_host ? ", and its host with it" : "");
	for (struct sim_connection *each = sim_core.newest; each; each = each->previous) {
		kill_end(&each->dialer, process, with_host);
		kill_end(&each->acceptor, process, with_host);
	}
	process->dead = true;
}
