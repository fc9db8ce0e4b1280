/*
 * The wire: it delays messages, carries them at its host's rate, and holds them while a host is
 * silent. It keeps their order, except that tcp puts a read reply before the sends that wait.
 */
#include <string.h>
#include <sys/param.h>

#include "core/objects.h"

#define SLICES_A_SECOND 200
#define SMALLEST_SLICE 1448

static void trace(const struct sim_lane *lane, const struct sim_message *message, const char *verb)
{
	static const char *const kinds[] = { "request", "accept", "reject", "ready",
					     "end",     "reset",  "event",  "data",
					     "receipt", "read",   "reply" };
	char bytes[2 * 56 + 1] = "";

	for (size_t i = 0; i < MIN(message->length, sizeof(bytes) / 2); i++) {
		bytes[2 * i] = "0123456789abcdef"[message->data[i] >> 4];
		bytes[2 * i + 1] = "0123456789abcdef"[message->data[i] & 15];
	}
	sim_print("  connection %u %s>%s %s %s %u/%d [%zu] %s", lane->from->connection->number,
		  lane->from->process ? lane->from->process->name : "",
		  lane->to->process ? lane->to->process->name : "", verb, kinds[message->kind],
		  message->event, message->error, message->length, bytes);
}

/* An end that a dial never found has no host. */
static bool stays_on_host(const struct sim_lane *lane)
{
	return !lane->from->host || !lane->to->host || lane->from->host == lane->to->host;
}

static uint64_t audible_from(const struct sim_host *host)
{
	return MAX(host->silent_until, host->unaddressed_until);
}

uint64_t sim_lane_audible_from(const struct sim_lane *lane)
{
	if (stays_on_host(lane))
		return 0;
	return MAX(audible_from(lane->from->host), audible_from(lane->to->host));
}

/* The time from which the first message can cross. */
static uint64_t open_from(const struct sim_lane *lane)
{
	uint64_t audible = sim_lane_audible_from(lane);

	if (stays_on_host(lane) ||
	    sim_message_size(TAILQ_FIRST(&lane->messages)) <= SIM_NARROW_PACKET)
		return audible;
	return MAX(audible, MAX(lane->from->host->narrow_until, lane->to->host->narrow_until));
}

static void schedule(struct sim_lane *lane)
{
	sim_timer_set(&lane->timer, lane->count ? TAILQ_FIRST(&lane->messages)->due : SIM_NEVER);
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

void sim_lane_step(struct sim_lane *lane)
{
	struct sim_message *message = TAILQ_FIRST(&lane->messages);

	TAILQ_REMOVE(&lane->messages, message, entry);
	lane->count--;
	lane->delivered += sim_message_size(message) - lane->moved;
	lane->moved = lane->moving = 0;
	schedule(lane);
	if (message->kind == SIM_DATA && message->work)
		leave_sender(lane->from, message);
	else if (message->kind == SIM_REPLY)
		message = sim_message_fetch(message);
	if (sim_tracing)
		trace(lane, message, "delivers");
	sim_connection_arrive(lane->to, message);
}

/* A device gives up on a silence that outlasts its retries. */
static void wait_for_silence(struct sim_lane *lane, uint64_t until)
{
	bool is_answer = TAILQ_FIRST(&lane->messages)->kind == SIM_RECEIPT;
	struct sim_end *waiter = is_answer ? lane->to : lane->from;

	sim_timer_set(&lane->timer, until);
	if (sim_is_verbs() && sim_core.retry_time && until - sim_now > sim_core.retry_time &&
	    !waiter->retry_timer.slot)
		sim_timer_set(&waiter->retry_timer, sim_now + sim_core.retry_time);
}

static uint64_t stopped_until(const struct sim_end *end)
{
	return end->state == SIM_CONNECTED && !end->process->dead ? end->process->suspended_until
								  : 0;
}

/* While a process at either end is stopped, the kernels move one socket buffer and no more. */
static size_t room(struct sim_lane *lane, uint64_t resumption)
{
	if (sim_is_verbs() || resumption <= sim_now || lane->from == lane->to) {
		lane->stall_at = 0;
		return SIZE_MAX;
	}
	if (!lane->stall_at)
		lane->stall_at = lane->delivered + SIM_SOCKET_BUFFER;
	return lane->stall_at - MIN(lane->delivered, lane->stall_at);
}

/* The connections of a host take turns on its link, a slice at a time. */
static void start_slice(struct sim_lane *lane, size_t most)
{
	struct sim_host *host = lane->from->host;

	lane->moving = MIN(most, MAX(host->rate / SLICES_A_SECOND, SMALLEST_SLICE));
	host->busy_until = MAX(host->busy_until, sim_now) + lane->moving * WEFT_SECOND / host->rate;
	sim_timer_set(&lane->timer, host->busy_until);
}

static void count_moved(struct sim_lane *lane, size_t bytes)
{
	lane->moved += bytes;
	lane->delivered += bytes;
	lane->moving = 0;
}

/* Moves more of the first message. Returns true once all of it has crossed. */
static bool move(struct sim_lane *lane)
{
	size_t size = sim_message_size(TAILQ_FIRST(&lane->messages)), bytes;
	uint64_t resumption = MAX(stopped_until(lane->from), stopped_until(lane->to));

	count_moved(lane, lane->moving);
	bytes = MIN(size - lane->moved, room(lane, resumption));
	if (bytes && !stays_on_host(lane) && lane->from->host->rate) {
		start_slice(lane, bytes);
		return false;
	}
	count_moved(lane, bytes);
	if (lane->moved < size)
		sim_timer_set(&lane->timer, resumption);
	return lane->moved == size;
}

static void on_timer(struct sim_timer *timer)
{
	struct sim_lane *lane = weft_owner(timer, struct sim_lane, timer);
	uint64_t open = open_from(lane);

	if (open > sim_now)
		wait_for_silence(lane, open);
	else if ((!sim_core.hold || !sim_core.hold(lane, TAILQ_FIRST(&lane->messages))) &&
		 move(lane))
		sim_lane_step(lane);
}

void sim_lane_init(struct sim_lane *lane, struct sim_end *from, struct sim_end *to)
{
	lane->timer.fire = on_timer;
	lane->from = from;
	lane->to = to;
	TAILQ_INIT(&lane->messages);
}

/* The first message that is no reply, and of which the socket has taken nothing yet. */
static struct sim_message *first_waiting(const struct sim_lane *lane)
{
	struct sim_message *message;
	size_t offset = 0;

	TAILQ_FOREACH (message, &lane->messages, entry) {
		if (message->kind != SIM_REPLY && offset > lane->moved + SIM_SOCKET_BUFFER)
			break;
		offset += sim_message_size(message);
	}
	return message;
}

void sim_lane_append(struct sim_lane *lane, struct sim_message *message, uint64_t delay)
{
	struct sim_message *overtaken =
		message->kind == SIM_REPLY && !sim_is_verbs() ? first_waiting(lane) : NULL;

	message->due = sim_now + delay;
	lane->written += sim_message_size(message);
	if (!lane->shortest_delay || delay < lane->shortest_delay)
		lane->shortest_delay = delay;
	if (sim_tracing && message->kind != SIM_EVENT && message->kind != SIM_RECEIPT)
		trace(lane, message, "takes");
	if (overtaken)
		TAILQ_INSERT_BEFORE(overtaken, message, entry);
	else
		TAILQ_INSERT_TAIL(&lane->messages, message, entry);
	if (!lane->count++)
		schedule(lane);
}

void sim_lane_push(struct sim_lane *lane, struct sim_message *message)
{
	struct sim_end *from = lane->from;
	/* The kernel that answers for a dead process is not dead. */
	bool is_posthumous = from->process && from->process->dead && message->kind != SIM_RESET;

	if (is_posthumous || (lane->is_severed && message->kind != SIM_RESET)) {
		if (!is_posthumous)
			sim_connection_bounce(lane->to, message);
		lane->written += sim_message_size(message);
		sim_message_free(message);
		return;
	}
	sim_core.sends += message->kind == SIM_DATA;
	if (sim_core.tamper && (message->kind <= SIM_REJECT || message->kind == SIM_DATA))
		message = sim_core.tamper(from, message);
	sim_lane_append(lane, message, WEFT_US + random_spread(sim_core.latency));
}

void sim_lane_cut(struct sim_lane *lane, size_t kept)
{
	for (; lane->count > kept; lane->count--) {
		struct sim_message *message = TAILQ_LAST(&lane->messages, sim_messages);

		TAILQ_REMOVE(&lane->messages, message, entry);
		sim_message_free(message);
	}
	if (lane->count)
		return;
	sim_timer_stop(&lane->timer);
	lane->moved = lane->moving = 0;
}

void sim_lane_release(struct sim_lane *lane)
{
	if (!lane->timer.slot)
		schedule(lane);
}
