/*
 * A channel delays messages, carries them at the sending host's rate, and stalls during an outage.
 * It keeps their order, except that tcp puts a read reply ahead of sends that are still queued.
 */
#include <string.h>
#include <sys/param.h>

#include "core/objects.h"

#define SLICES_A_SECOND 200
#define SMALLEST_SLICE 1448

static void trace(const struct sim_channel *channel, const struct sim_message *message,
		  const char *verb)
{
	static const char *const kinds[] = { "request", "accept", "reject", "ready",
					     "end",     "reset",  "event",  "data",
					     "receipt", "read",   "reply" };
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

/* An acceptor has no host if the dial led nowhere; that counts as local. */
static bool stays_on_host(const struct sim_channel *channel)
{
	return !channel->from->host || !channel->to->host ||
	       channel->from->host == channel->to->host;
}

static uint64_t reachable_from(const struct sim_host *host)
{
	return MAX(host->silent_until, host->unaddressed_until);
}

uint64_t sim_channel_reachable_from(const struct sim_channel *channel)
{
	if (stays_on_host(channel))
		return 0;
	return MAX(reachable_from(channel->from->host), reachable_from(channel->to->host));
}

/* The time from which the first message can cross. */
static uint64_t open_from(const struct sim_channel *channel)
{
	uint64_t reachable = sim_channel_reachable_from(channel);

	if (stays_on_host(channel) ||
	    sim_message_size(TAILQ_FIRST(&channel->messages)) <= SIM_SMALL_MTU)
		return reachable;
	return MAX(reachable,
		   MAX(channel->from->host->small_mtu_until, channel->to->host->small_mtu_until));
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
	if (sim_is_verbs())
		return;
	end->unfinished--;
	sim_end_complete(end, sim_works_take(end->transmits, work));
}

void sim_channel_step(struct sim_channel *channel)
{
	struct sim_message *message = TAILQ_FIRST(&channel->messages);

	TAILQ_REMOVE(&channel->messages, message, entry);
	channel->count--;
	channel->delivered += sim_message_size(message) - channel->moved;
	channel->moved = channel->moving = 0;
	schedule(channel);
	if (message->kind == SIM_DATA && message->work)
		leave_sender(channel->from, message);
	else if (message->kind == SIM_REPLY)
		message = sim_message_fetch(message);
	if (sim_tracing)
		trace(channel, message, "delivers");
	sim_connection_arrive(channel->to, message);
}

/* Waits for the outage to end. A queue pair fails first if its retries do not last that long. */
static void wait_for_silence(struct sim_channel *channel, uint64_t until)
{
	bool is_answer = TAILQ_FIRST(&channel->messages)->kind == SIM_RECEIPT;
	struct sim_end *waiter = is_answer ? channel->to : channel->from;

	sim_timer_set(&channel->timer, until);
	if (sim_is_verbs() && sim_core.retry_time && until - sim_now > sim_core.retry_time &&
	    !waiter->retry_timer.slot)
		sim_timer_set(&waiter->retry_timer, sim_now + sim_core.retry_time);
}

static uint64_t stopped_until(const struct sim_end *end)
{
	return end->state == SIM_CONNECTED && !end->process->dead ? end->process->suspended_until
								  : 0;
}

/*
 * How many more bytes may cross. While a process at either end is stopped, one socket buffer does.
 */
static size_t room(struct sim_channel *channel, uint64_t resumption)
{
	if (sim_is_verbs() || resumption <= sim_now || channel->from == channel->to) {
		channel->stall_at = 0;
		return SIZE_MAX;
	}
	if (!channel->stall_at)
		channel->stall_at = channel->delivered + SIM_SOCKET_BUFFER;
	return channel->stall_at - MIN(channel->delivered, channel->stall_at);
}

/* The connections of a host take turns on its link, a slice at a time. */
static void start_slice(struct sim_channel *channel, size_t most)
{
	struct sim_host *host = channel->from->host;

	channel->moving = MIN(most, MAX(host->rate / SLICES_A_SECOND, SMALLEST_SLICE));
	host->busy_until =
		MAX(host->busy_until, sim_now) + channel->moving * WEFT_SECOND / host->rate;
	sim_timer_set(&channel->timer, host->busy_until);
}

static void count_moved(struct sim_channel *channel, size_t bytes)
{
	channel->moved += bytes;
	channel->delivered += bytes;
	channel->moving = 0;
}

/* Moves more of the first message. Returns true once all of it has crossed. */
static bool move(struct sim_channel *channel)
{
	size_t size = sim_message_size(TAILQ_FIRST(&channel->messages)), bytes;
	uint64_t resumption = MAX(stopped_until(channel->from), stopped_until(channel->to));

	count_moved(channel, channel->moving);
	bytes = MIN(size - channel->moved, room(channel, resumption));
	if (bytes && !stays_on_host(channel) && channel->from->host->rate) {
		start_slice(channel, bytes);
		return false;
	}
	count_moved(channel, bytes);
	if (channel->moved < size)
		sim_timer_set(&channel->timer, resumption);
	return channel->moved == size;
}

static void on_timer(struct sim_timer *timer)
{
	struct sim_channel *channel = weft_owner(timer, struct sim_channel, timer);
	uint64_t open = open_from(channel);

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
		message->kind == SIM_REPLY && !sim_is_verbs() ? first_waiting(channel) : NULL;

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
