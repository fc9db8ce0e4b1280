/*
 * What an RDMA device does with its receive queues: with a message that finds no receive, with
 * several messages that arrive at once, and with those of a queue pair that is destroyed.
 */
#include <infiniband/verbs.h>
#include <stdlib.h>

#include "core/objects.h"
#include "wire/hello.h"

/* The timer that libfabric sets for "receiver not ready". */
#define NOT_READY_TIME (640 * WEFT_US)

static bool is_old(const struct sim_end *end)
{
	return end->process && end->process->lacks_tokens;
}

static void hide_feature(struct sim_message *message)
{
	struct weft_hello hello;

	if (weft_hello_decode(&hello, message->data, message->length) != WEFT_HELLO_VALID)
		return;
	hello.features &= ~WEFT_FEATURE_TOKENS;
	weft_hello_encode(&hello, message->data);
}

void sim_overrun_disguise(struct sim_end *to, struct sim_message *message)
{
	const struct sim_listener *listener =
		message->kind == SIM_REQUEST ? sim_listener_find(to->connection) : NULL;

	/* A forged packet may hand out any tokens, and a forged hello may deny them. */
	to->connection->lacks_tokens |= message->is_forged;
	if (!is_old(to) && !is_old(to->other) &&
	    !(listener && listener->fabric->process->lacks_tokens))
		return;
	to->connection->lacks_tokens = true;
	if (message->kind == SIM_REQUEST || message->kind == SIM_ACCEPT)
		hide_feature(message);
	else if (message->kind == SIM_DATA)
		require(message->length >= WEFT_PACKET_HEADER,
			"sends a token packet to version 1.0");
}

/* Whether the end's receives have been open to a sender that does not keep to tokens. */
static bool is_excused(const struct sim_end *end)
{
	for (const struct sim_connection *each = sim_core.newest; each; each = each->previous) {
		if (each->lacks_tokens &&
		    (each == end->connection || (end->srx && (each->dialer.srx == end->srx ||
							      each->acceptor.srx == end->srx))))
			return true;
	}
	return false;
}

static void on_repeat(struct sim_timer *timer)
{
	sim_input_kick(weft_owner(timer, struct sim_end, not_ready_timer));
}

void sim_overrun(struct sim_end *end)
{
	require(is_excused(end), "a packet on connection %u finds no receive posted at %s",
		end->connection->number, end->process->name);
	sim_core.overruns++;
	if (sim_core.is_iwarp) {
		sim_connection_reset(end->connection, WEFT_US, WEFT_US);
		sim_end_break(end, 0);
		return;
	}
	end->not_ready_timer.fire = on_repeat;
	sim_timer_set(&end->not_ready_timer, sim_now + NOT_READY_TIME);
}

static bool awaits_data(const struct sim_end *end)
{
	const struct sim_message *first = TAILQ_FIRST(&end->other->wire.messages);

	return end->state == SIM_CONNECTED && !end->filling && TAILQ_EMPTY(&end->inbox) && first &&
	       first->kind == SIM_DATA;
}

void sim_srx_interleave(const struct sim_end *end)
{
	struct sim_works *receives = &end->srx->receives;

	for (struct sim_connection *each = sim_core.newest; each; each = each->previous) {
		struct sim_end *other =
			each->dialer.srx == end->srx ? &each->dialer : &each->acceptor;

		if (receives->count > 1 && other != end && other->srx == end->srx &&
		    awaits_data(other)) {
			other->filling = sim_works_take(receives, NULL);
			return;
		}
	}
}

void sim_srx_drop_completions(struct sim_end *end)
{
	const struct sim_message *message;

	if (end->filling) {
		free(end->filling);
		end->filling = NULL;
		sim_core.dropped++;
		return;
	}
	TAILQ_FOREACH (message, &end->other->wire.messages, entry) {
		if (message->kind != SIM_DATA || !end->srx->receives.count ||
		    !random_permille(sim_core.drop_rate))
			continue;
		free(sim_works_take(&end->srx->receives, NULL));
		sim_core.dropped++;
		/* Only iWARP disconnects gracefully, and so goes on receiving. */
		if (!sim_core.is_iwarp)
			return;
	}
}

size_t sim_posted_receives(const struct sim_process *process)
{
	const struct sim_connection *each = sim_core.newest;

	while (each->dialer.process != process && each->acceptor.process != process)
		each = each->previous;
	return (each->dialer.process == process ? each->dialer : each->acceptor)
		.srx->receives.count;
}
