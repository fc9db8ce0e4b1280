/* The wire: it delays messages, keeps their order, and holds them while a host is silent. */
#include <string.h>
#include <sys/param.h>

#include "core/objects.h"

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

/* The time from which the hosts at both ends can be heard. */
static uint64_t audible_from(const struct sim_lane *lane)
{
	const struct sim_process *from = lane->from->process, *to = lane->to->process;

	if (lane->from == lane->to)
		return 0;
	if (TAILQ_FIRST(&lane->messages)->kind == SIM_REQUEST) {
		const struct sim_listener *listener =
			sim_listener_find(&lane->from->connection->destination);

		to = listener ? listener->fabric->process : NULL;
	}
	if (from == to)
		return 0;
	return MAX(from ? from->silent_until : 0, to ? to->silent_until : 0);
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
	sim_check(work->is_copied || message->is_forged ||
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
	lane->delivered += sim_message_size(message);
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

static void on_timer(struct sim_timer *timer)
{
	struct sim_lane *lane = weft_owner(timer, struct sim_lane, timer);
	uint64_t audible = audible_from(lane);

	if (audible > sim_now)
		wait_for_silence(lane, audible);
	else if (!sim_core.hold || !sim_core.hold(lane, TAILQ_FIRST(&lane->messages)))
		sim_lane_step(lane);
}

void sim_lane_init(struct sim_lane *lane, struct sim_end *from, struct sim_end *to)
{
	lane->timer.fire = on_timer;
	lane->from = from;
	lane->to = to;
	TAILQ_INIT(&lane->messages);
}

void sim_lane_append(struct sim_lane *lane, struct sim_message *message, uint64_t delay)
{
	message->due = sim_now + delay;
	lane->written += sim_message_size(message);
	if (!lane->shortest_delay || delay < lane->shortest_delay)
		lane->shortest_delay = delay;
	if (sim_tracing && message->kind != SIM_EVENT && message->kind != SIM_RECEIPT)
		trace(lane, message, "takes");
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
	if (sim_core.tamper && (message->kind <= SIM_REJECT || message->kind == SIM_DATA))
		message = sim_core.tamper(from, message);
	sim_lane_append(lane, message, WEFT_US + sim_spread(sim_core.latency));
}

void sim_lane_cut(struct sim_lane *lane, size_t kept)
{
	for (; lane->count > kept; lane->count--) {
		struct sim_message *message = TAILQ_LAST(&lane->messages, sim_messages);

		TAILQ_REMOVE(&lane->messages, message, entry);
		sim_message_free(message);
	}
	if (!lane->count)
		sim_timer_stop(&lane->timer);
}

void sim_lane_release(struct sim_lane *lane)
{
	if (!lane->timer.slot)
		schedule(lane);
}
