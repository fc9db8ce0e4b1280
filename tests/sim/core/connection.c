/* The handshake and teardown of a connection: what each message does when it arrives. */
#include <infiniband/verbs.h>
#include <stdlib.h>
#include <string.h>

#include "core/objects.h"

#define KEEP_ALIVE_INTERVAL (10 * WEFT_SECOND)
#define KEEP_ALIVE_PROBES 3

static bool is_dialer(const struct sim_end *end)
{
	return end == &end->connection->dialer;
}

static void answer(struct sim_end *end, enum sim_kind kind)
{
	sim_channel_push(&end->wire, sim_message_make(kind, NULL, 0));
}

static struct sim_message *make_event(struct fid *subject, uint32_t kind, const void *data,
				      size_t length)
{
	struct sim_message *event = sim_message_make(SIM_EVENT, data, length);

	event->subject = subject;
	event->event = kind;
	return event;
}

void sim_end_report(struct sim_end *end, uint32_t kind, const void *data, size_t length)
{
	sim_channel_push(&end->events, make_event(&end->fid.fid, kind, data, length));
}

void sim_end_fail_handshake(struct sim_end *end, int error, const struct sim_message *reject)
{
	struct sim_message *event = make_event(&end->fid.fid, 0, reject ? reject->data : NULL,
					       reject ? reject->length : 0);

	end->state = SIM_BROKEN;
	sim_input_drop(end);
	event->error = error;
	if (error == FI_ECONNREFUSED)
		event->status = reject ? reject->status : SIM_CONSUMER_REJECT;
	/*
	 * When the peer hangs up in a handshake, tcp in 1.17 reports errno, or FI_EIO if that is 0.
	 */
	event->trusts_errno = error == FI_EIO && sim_is_old();
	sim_channel_push(&end->events, event);
}

void sim_end_break(struct sim_end *end, int status)
{
	sim_trace("connection %u breaks at %s, status %d", end->connection->number,
		  end->process->name, status);
	if (end->state == SIM_CONNECTING) {
		sim_end_fail_handshake(end, sim_end_is_verbs(end) ? FI_ETIMEDOUT : FI_ECONNRESET,
				       NULL);
		return;
	}
	if (end->state != SIM_CONNECTED)
		return;
	end->rail->was_faulty |= status == IBV_WC_RETRY_EXC_ERR;
	end->state = SIM_BROKEN;
	sim_input_drop(end);
	sim_end_flush(end, status);
	if (!sim_end_is_verbs(end))
		sim_connection_leave(end);
	else if (!end->wire.is_severed)
		sim_channel_cut(&end->wire, 0);
	if (!sim_end_is_verbs(end) || !sim_is_old() || !status)
		sim_end_report(end, FI_SHUTDOWN, NULL, 0);
}

void sim_end_lose(struct sim_end *end, int error)
{
	struct sim_message *event;

	if (end->state == SIM_CONNECTING)
		sim_end_fail_handshake(end, error, NULL);
	if (end->state != SIM_CONNECTED)
		return;
	sim_end_break(end, IBV_WC_FATAL_ERR);
	if (!sim_end_is_verbs(end))
		return;
	event = make_event(&end->fid.fid, 0, NULL, 0);
	event->error = error;
	sim_channel_push(&end->events, event);
}

static void on_retries_exceeded(struct sim_timer *timer)
{
	struct sim_end *end = weft_owner(timer, struct sim_end, retry_timer);

	if (end->state == SIM_CONNECTING)
		sim_end_fail_handshake(end, FI_ETIMEDOUT, NULL);
	else if (end->state == SIM_CONNECTED &&
		 (sim_end_is_verbs(end) ? end->transmits->count : end->wire.count))
		sim_end_break(end, IBV_WC_RETRY_EXC_ERR);
}

static void on_keep_alive(struct sim_timer *timer)
{
	struct sim_end *end = weft_owner(timer, struct sim_end, keep_alive_timer);
	const struct sim_process *other = end->other->process;
	bool is_silent;

	if (end->state != SIM_CONNECTING && end->state != SIM_CONNECTED)
		return;
	sim_timer_set(timer, sim_now + KEEP_ALIVE_INTERVAL);
	if (!end->connection->is_taken)
		return;
	is_silent = other->dead || sim_channel_reachable_from(&end->wire) > sim_now;
	end->unanswered_probes = is_silent ? end->unanswered_probes + 1 : 0;
	if (end->unanswered_probes < KEEP_ALIVE_PROBES)
		return;
	if (end->state == SIM_CONNECTING)
		sim_end_fail_handshake(end, FI_ETIMEDOUT, NULL);
	else
		sim_end_break(end, 0);
}

void sim_end_keep_alive(struct sim_end *end, bool on)
{
	sim_timer_set(&end->keep_alive_timer, on ? sim_now + KEEP_ALIVE_INTERVAL : SIM_NEVER);
}

static void init_end(struct sim_connection *connection, struct sim_end *end, struct sim_end *other)
{
	end->connection = connection;
	end->other = other;
	end->retry_timer.fire = on_retries_exceeded;
	end->keep_alive_timer.fire = on_keep_alive;
	sim_channel_init(&end->wire, end, other);
	sim_channel_init(&end->events, end, end);
	TAILQ_INIT(&end->inbox);
}

struct sim_connection *sim_connection_open(enum sim_transport transport)
{
	struct sim_connection *connection = sim_keep(sizeof(*connection));

	connection->transport = transport;
	init_end(connection, &connection->dialer, &connection->acceptor);
	init_end(connection, &connection->acceptor, &connection->dialer);
	connection->previous = sim_core.newest;
	connection->number = sim_core.newest ? sim_core.newest->number + 1 : 1;
	sim_core.newest = connection;
	return connection;
}

void sim_connection_refuse(struct sim_end *acceptor, int status, const void *data, size_t length)
{
	struct sim_message *reject = sim_message_make(SIM_REJECT, data, length);

	reject->status = status;
	sim_channel_push(&acceptor->wire, reject);
	acceptor->state = SIM_CLOSED;
	acceptor->has_left = true;
	sim_input_drop(acceptor);
}

void sim_connection_leave(struct sim_end *end)
{
	const struct sim_message *message;
	size_t kept = 0;

	if (end->has_left || (is_dialer(end) && end->state == SIM_OPEN))
		return;
	end->has_left = true;
	/* A request that is abandoned while the network is down is never retransmitted. */
	if (is_dialer(end) && end->other->state == SIM_UNUSED &&
	    sim_channel_reachable_from(&end->wire) > sim_now) {
		sim_channel_cut(&end->wire, 0);
		return;
	}
	/*
	 * Sends that were still in the socket buffer may be lost. A pending read reply always is.
	 */
	TAILQ_FOREACH (message, &end->wire.messages, entry) {
		if (message->kind == SIM_REPLY ||
		    (message->kind >= SIM_DATA && random_permille(300)))
			break;
		kept++;
	}
	sim_channel_cut(&end->wire, kept);
	/* Closing a socket that has unread input sends a reset. */
	answer(end, sim_end_is_verbs(end) || TAILQ_EMPTY(&end->inbox) ? SIM_END : SIM_RESET);
}

/* Returns the listener that takes the request. Otherwise drops or refuses it, and returns NULL. */
static struct sim_listener *admit(struct sim_end *end)
{
	const struct sim_path *path = &end->connection->path;
	struct sim_listener *listener = sim_listener_find(end->connection);
	struct sim_end *dialer = end->other;

	end->process = listener ? listener->fabric->process : NULL;
	if (path->outcome == SIM_DROPPED) {
		if (dialer->state == SIM_CONNECTING)
			sim_timer_set(&dialer->retry_timer,
				      sim_now + (sim_end_is_verbs(end) ? SIM_CM_RETRY_TIME
								       : SIM_SYN_RETRY_TIME));
	} else if (!listener) {
		sim_connection_refuse(end, SIM_NO_SERVICE, NULL, 0);
	} else if (end->process->refusals) {
		end->process->refusals--;
		end->rail->was_faulty = true;
		sim_connection_refuse(end, SIM_NO_SERVICE, NULL, 0);
	} else if (sim_backlog_is_full(listener)) {
		sim_connection_refuse(end, SIM_CONSUMER_REJECT, NULL, 0);
	} else {
		return listener;
	}
	return NULL;
}

static void take_request(struct sim_end *end, const struct sim_message *request)
{
	struct sim_connection *connection = end->connection;
	struct sim_listener *listener = admit(end);
	union address source = connection->path.seen_source;
	struct sim_message *event;

	if (!listener)
		return;
	end->state = SIM_REQUESTED;
	connection->is_taken = true;
	connection->is_for_wildcard = address_is_wildcard(&listener->address);
	/* The RDMA CM acknowledges the request, which extends the dialer's timeout once. */
	if (sim_end_is_verbs(end) && end->other->state == SIM_CONNECTING)
		sim_timer_set(&end->other->retry_timer, sim_now + SIM_CM_RETRY_TIME);
	event = make_event(&listener->fid.fid, FI_CONNREQ, request->data, request->length);
	event->info = fi_dupinfo(listener->info);
	require(event->info, "no memory for the simulator");
	event->info->handle = &connection->handle;
	/* The kernel takes the origin from the path record, which has no service id for it. */
	if (connection->pkey) {
		source = sim_gid_make(&source, connection->pkey);
		source.ib.service = source.ib.service_mask = 0;
	}
	free(event->info->dest_addr);
	event->info->dest_addr = memcpy(allocate(sizeof(source)), &source, sizeof(source));
	event->info->dest_addrlen = address_size(&source);
	sim_backlog_add(listener, event);
}

void sim_connection_event_read(const struct sim_message *event)
{
	struct sim_end *end = (struct sim_end *)event->subject;

	if (event->event == FI_CONNREQ) {
		((struct sim_listener *)event->subject)->unread--;
		event->info->handle->fclass = FI_CLASS_CONNREQ;
		sim_current->core_objects++;
		return;
	}
	if (event->event != FI_CONNECTED)
		return;
	end->may_send = true;
	if (sim_end_is_verbs(end) && is_dialer(end) && end->state == SIM_CONNECTED)
		answer(end, SIM_READY);
}

static void establish(struct sim_end *end, const struct sim_message *message)
{
	if (end->state != SIM_CONNECTING)
		return;
	end->state = SIM_CONNECTED;
	sim_timer_stop(&end->retry_timer);
	sim_end_report(end, FI_CONNECTED, message->data, message->length);
}

void sim_connection_hear_end(struct sim_end *end)
{
	if (end->state == SIM_CONNECTING)
		sim_end_fail_handshake(end, sim_end_is_verbs(end) ? FI_ECONNREFUSED : FI_EIO, NULL);
	else if (sim_end_is_verbs(end))
		sim_end_report(end, FI_SHUTDOWN, NULL, 0); /* without flushing posted work */
	else
		sim_end_break(end, 0);
}

static bool is_gone(const struct sim_end *end)
{
	return end->state >= SIM_BROKEN || end->state == SIM_UNUSED || end->process->dead;
}

/*
 * The receiving end is gone: tcp answers with a reset, and verbs lets the sender's retries run out.
 */
void sim_connection_bounce(struct sim_end *end, const struct sim_message *message)
{
	struct sim_end *sender = end->other;

	if (message->kind != SIM_DATA && message->kind != SIM_READ && message->kind != SIM_ACCEPT)
		return;
	if (!sim_end_is_verbs(end))
		answer(end, SIM_RESET);
	else if (sim_core.retry_time && !sender->retry_timer.slot)
		sim_timer_set(&sender->retry_timer, sim_now + sim_core.retry_time);
}

static void enqueue(struct sim_end *end, struct sim_message *message)
{
	/* A TCP reset may discard unread input. An RDMA CM disconnect always overtakes the data. */
	bool overtakes = sim_end_is_verbs(end) ? message->kind == SIM_END
					       : message->kind == SIM_RESET && random_permille(500);

	if (overtakes)
		sim_input_drop(end);
	TAILQ_INSERT_TAIL(&end->inbox, message, entry);
	sim_input_kick(end);
}

void sim_connection_arrive(struct sim_end *end, struct sim_message *message)
{
	sim_overrun_disguise(end, message);
	if (message->kind == SIM_EVENT) {
		sim_eq_write(end->eq, message);
		return;
	}
	if (message->kind == SIM_REQUEST) {
		take_request(end, message);
	} else if (is_gone(end)) {
		sim_connection_bounce(end, message);
	} else if (message->kind == SIM_ACCEPT || message->kind == SIM_READY) {
		establish(end, message);
	} else if (message->kind == SIM_REJECT) {
		end->has_left = true;
		sim_end_fail_handshake(end, FI_ECONNREFUSED, message);
	} else {
		enqueue(end, message);
		return;
	}
	sim_message_free(message);
}
