/*
 * A channel delays messages, carries them at the sending rail's rate, and stalls during an outage.
 * It keeps their order, except that tcp puts a read reply ahead of sends that are still queued.
 */
#include <string.h>
#include <sys/param.h>

#include "core/objects.h"

#define SLICES_A_SECOND 200
#define SMALLEST_SLICE 1448
/* How long a connection lasts without an answer, on a rail that is SIM_RAIL_EXHAUSTED. */
#define SHORT_RETRY_TIME (30 * WEFT_MS)

static void trace(const struct sim_channel *channel, const struct sim_message *message,
		  const char *verb)
{
	static const char *const kinds[] = { "request", "accept", "reject", "ready",
					     "end",     "reset",  "event",  "data",
					     "receipt", "read",   "reply",  "write" };
	char bytes[2 * 56 + 1] = "";

	for (size_t i = 0; i < MIN(message->length, sizeof(bytes) / 2); i++) {
		bytes[2 * i] = "0123456789abcdef"[message->data[i] >> 4];
		bytes[2 * i + 1] = "0123456789abcdef"[message->data[i] & 15];
	}
	sim_print("  connection %u %s>%s %s %s %u/%d [%zu] %s", channel->from->connection->number,
		  channel->from->process ? channel->from->process->name : "",
		  channel->to->process ? channel->to->process->name : "", verb,
		  kinds[message->kind], message->event, message->error, message->length, bytes);
}

/* Not if it leads to an event queue, or if the dial led nowhere. */
static bool is_on_rails(const struct sim_channel *channel)
{
	return channel->from != channel->to && channel->from->rail && channel->to->rail;
}

static bool stays_on_host(const struct sim_channel *channel)
{
	return !is_on_rails(channel) || channel->from->rail->host == channel->to->rail->host;
}

/* The time from which acknowledgements come back. */
static uint64_t answered_from(const struct sim_channel *channel)
{
	return is_on_rails(channel) ? sim_rails_open_from(channel->to->rail, channel->from->rail, 0)
				    : 0;
}

uint64_t sim_channel_reachable_from(const struct sim_channel *channel)
{
	if (!is_on_rails(channel))
		return 0;
	return MAX(sim_rails_open_from(channel->from->rail, channel->to->rail, 0),
		   answered_from(channel));
}

/* The time from which the first message can cross. */
static uint64_t open_from(const struct sim_channel *channel)
{
	const struct sim_message *first = TAILQ_FIRST(&channel->messages);

	if (!is_on_rails(channel))
		return 0;
	/* Over tcp, a request follows the kernels' handshake. */
	if (first->kind == SIM_REQUEST && !sim_end_is_verbs(channel->from))
		return sim_channel_reachable_from(channel);
	return sim_rails_open_from(channel->from->rail, channel->to->rail, sim_message_size(first));
}

static void schedule(struct sim_channel *channel)
{
	sim_timer_set(&channel->timer,
		      channel->count ? TAILQ_FIRST(&channel->messages)->due : SIM_NEVER);
}

/* Until a send completes, its buffer belongs to the core. */
static void leave_sender(struct sim_end *end, struct sim_message *message)
{
	struct sim_work *work = message->work;

	if (end->state != SIM_CONNECTED || end->process->dead)
		return;
	require(work->is_copied || message->is_forged ||
			!memcmp(work->buffer, message->data, message->length),
		"%s changed a buffer that it had posted", end->process->name);
	if (sim_end_is_verbs(end))
		return;
	end->unfinished--;
	sim_end_complete(end, sim_works_take(end->transmits, work));
}

static void count_moved(struct sim_channel *channel, size_t bytes)
{
	channel->moved += bytes;
	channel->delivered += bytes;
	channel->moving = 0;
	if (answered_from(channel) <= sim_now)
		channel->acknowledged = channel->delivered;
}

void sim_channel_step(struct sim_channel *channel)
{
	struct sim_message *message = TAILQ_FIRST(&channel->messages);

	TAILQ_REMOVE(&channel->messages, message, entry);
	channel->count--;
	count_moved(channel, sim_message_size(message) - channel->moved);
	if (is_on_rails(channel) && (message->kind == SIM_DATA || message->kind >= SIM_REPLY))
		channel->from->rail->carried += channel->moved;
	channel->moved = 0;
	schedule(channel);
	if ((message->kind == SIM_DATA || message->kind == SIM_WRITE) && message->work)
		leave_sender(channel->from, message);
	else if (message->kind == SIM_REPLY)
		message = sim_message_fetch(message);
	if (is_on_rails(channel))
		sim_flips_strike(channel, message);
	if (sim_tracing)
		trace(channel, message, "delivers");
	sim_connection_arrive(channel->to, message);
}

/* How long the end goes without an answer before it fails; 0 is for ever. */
static uint64_t retry_time(const struct sim_end *end)
{
	if (sim_rail_has(end->rail, SIM_RAIL_EXHAUSTED) ||
	    sim_rail_has(end->other->rail, SIM_RAIL_EXHAUSTED))
		return SHORT_RETRY_TIME;
	if (!sim_end_is_verbs(end))
		return 0;
	return sim_core.retry_time || end->state != SIM_CONNECTING ? sim_core.retry_time
								   : SIM_CM_RETRY_TIME;
}

/* Waits for the outage to end. The connection fails first if its retries do not last that long. */
static void wait_for_silence(struct sim_channel *channel, uint64_t until)
{
	bool is_answer = TAILQ_FIRST(&channel->messages)->kind == SIM_RECEIPT;
	struct sim_end *waiter = is_answer ? channel->to : channel->from;
	uint64_t patience = retry_time(waiter);

	channel->is_blocked = true;
	sim_timer_set(&channel->timer, until);
	if (patience && until - sim_now > patience && !waiter->retry_timer.slot)
		sim_timer_set(&waiter->retry_timer, sim_now + patience);
}

static uint64_t stopped_until(const struct sim_end *end)
{
	return end->state == SIM_CONNECTED && !end->process->dead ? end->process->suspended_until
								  : 0;
}

/*
 * How many more bytes may cross. While a process at either end is stopped, or no acknowledgement
 * comes back, one socket buffer does.
 */
static size_t room(struct sim_channel *channel, uint64_t resumption)
{
	if (sim_end_is_verbs(channel->from) || resumption <= sim_now ||
	    channel->from == channel->to) {
		channel->stall_at = 0;
		return SIZE_MAX;
	}
	if (!channel->stall_at)
		channel->stall_at = channel->delivered + SIM_SOCKET_BUFFER;
	return channel->stall_at - MIN(channel->delivered, channel->stall_at);
}

/* The connections of a rail take turns on it, a slice at a time. */
static void start_slice(struct sim_channel *channel, size_t most)
{
	struct sim_rail *rail = channel->from->rail;

	channel->moving = MIN(most, MAX(rail->rate / SLICES_A_SECOND, SMALLEST_SLICE));
	rail->busy_until =
		MAX(rail->busy_until, sim_now) + channel->moving * WEFT_SECOND / rail->rate;
	sim_timer_set(&channel->timer, rail->busy_until);
}

/* Moves more of the first message. Returns true once all of it has crossed. */
static bool move(struct sim_channel *channel)
{
	size_t size = sim_message_size(TAILQ_FIRST(&channel->messages)), bytes;
	uint64_t resumption = MAX(stopped_until(channel->from), stopped_until(channel->to));

	resumption = MAX(resumption, answered_from(channel));
	count_moved(channel, channel->moving);
	bytes = MIN(size - channel->moved, room(channel, resumption));
	if (bytes && !stays_on_host(channel) && channel->from->rail->rate) {
		start_slice(channel, bytes);
		return false;
	}
	count_moved(channel, bytes);
	channel->is_blocked = channel->moved < size;
	if (channel->is_blocked)
		sim_timer_set(&channel->timer, resumption);
	return channel->moved == size;
}

static void on_timer(struct sim_timer *timer)
{
	struct sim_channel *channel = weft_owner(timer, struct sim_channel, timer);
	uint64_t open = open_from(channel);

	channel->is_blocked = false;
	if (open > sim_now)
		wait_for_silence(channel, open);
	else if ((!sim_core.hold || !sim_core.hold(channel, TAILQ_FIRST(&channel->messages))) &&
		 move(channel))
		sim_channel_step(channel);
}

void sim_channel_init(struct sim_channel *channel, struct sim_end *from, struct sim_end *to)
{
	channel->timer.fire = on_timer;
	channel->from = from;
	channel->to = to;
	TAILQ_INIT(&channel->messages);
}

/* Where tcp inserts a read reply: before the first other message that is not yet in the socket. */
static struct sim_message *first_waiting(const struct sim_channel *channel)
{
	struct sim_message *message;
	size_t offset = 0;

	TAILQ_FOREACH (message, &channel->messages, entry) {
		if (message->kind != SIM_REPLY && offset > channel->moved + SIM_SOCKET_BUFFER)
			break;
		offset += sim_message_size(message);
	}
	return message;
}

void sim_channel_append(struct sim_channel *channel, struct sim_message *message, uint64_t delay)
{
	struct sim_message *overtaken =
		message->kind == SIM_REPLY && !sim_end_is_verbs(channel->from)
			? first_waiting(channel)
			: NULL;

	message->due = sim_now + delay;
	channel->written += sim_message_size(message);
	if (!channel->shortest_delay || delay < channel->shortest_delay)
		channel->shortest_delay = delay;
	if (sim_tracing && message->kind != SIM_EVENT && message->kind != SIM_RECEIPT)
		trace(channel, message, "takes");
	if (overtaken)
		TAILQ_INSERT_BEFORE(overtaken, message, entry);
	else
		TAILQ_INSERT_TAIL(&channel->messages, message, entry);
	if (!channel->count++)
		schedule(channel);
}

void sim_channel_push(struct sim_channel *channel, struct sim_message *message)
{
	struct sim_end *from = channel->from;
	/* A dead process sends nothing, but its kernel still sends resets. */
	bool is_from_dead = from->process && from->process->dead && message->kind != SIM_RESET;

	if (is_from_dead || (channel->is_severed && message->kind != SIM_RESET)) {
		if (!is_from_dead)
			sim_connection_bounce(channel->to, message);
		channel->written += sim_message_size(message);
		sim_message_free(message);
		return;
	}
	sim_core.sends += message->kind == SIM_DATA;
	if (sim_core.tamper && (message->kind <= SIM_REJECT || message->kind == SIM_DATA))
		message = sim_core.tamper(from, message);
	sim_channel_append(channel, message, WEFT_US + random_spread(sim_core.latency));
}

void sim_channel_cut(struct sim_channel *channel, size_t kept)
{
	for (; channel->count > kept; channel->count--) {
		struct sim_message *message = TAILQ_LAST(&channel->messages, sim_messages);

		TAILQ_REMOVE(&channel->messages, message, entry);
		sim_message_free(message);
	}
	if (channel->count)
		return;
	sim_timer_stop(&channel->timer);
	channel->moved = channel->moving = 0;
}

void sim_channel_release(struct sim_channel *channel)
{
	if (!channel->timer.slot)
		schedule(channel);
}

void sim_channel_review(struct sim_channel *channel)
{
	if (channel->is_blocked)
		schedule(channel);
}
