/* A listener's backlog: connection requests that have reached its host and are not yet read. */
#include "core/objects.h"

static struct sim_host *host_of(const struct sim_listener *listener)
{
	return listener->fabric->process->host;
}

static void report_first(struct sim_listener *listener)
{
	struct sim_message *event = TAILQ_FIRST(&listener->requests);

	TAILQ_REMOVE(&listener->requests, event, entry);
	sim_eq_write(listener->eq, event);
}

static void on_timer(struct sim_timer *timer)
{
	struct sim_listener *listener = weft_owner(timer, struct sim_listener, timer);

	report_first(listener);
	if (!TAILQ_EMPTY(&listener->requests))
		sim_timer_set(timer, sim_now + host_of(listener)->accept_time);
}

void sim_backlog_init(struct sim_listener *listener)
{
	TAILQ_INIT(&listener->requests);
	listener->timer.fire = on_timer;
}

bool sim_backlog_is_full(const struct sim_listener *listener)
{
	return sim_fabric_is_verbs(listener->fabric) &&
	       listener->unread >= host_of(listener)->backlog;
}

void sim_backlog_add(struct sim_listener *listener, struct sim_message *event)
{
	listener->unread++;
	TAILQ_INSERT_TAIL(&listener->requests, event, entry);
	if (listener->timer.slot)
		return;
	if (host_of(listener)->accept_time)
		sim_timer_set(&listener->timer, sim_now + host_of(listener)->accept_time);
	else
		report_first(listener);
}

void sim_backlog_refuse(struct sim_listener *listener)
{
	const struct sim_message *event;

	sim_timer_stop(&listener->timer);
	while (!TAILQ_EMPTY(&listener->requests))
		report_first(listener);
	TAILQ_FOREACH (event, &listener->eq->events, entry) {
		struct sim_connection *connection;

		if (event->subject != &listener->fid.fid || event->error)
			continue;
		connection = weft_owner(event->info->handle, struct sim_connection, handle);
		sim_connection_refuse(&connection->acceptor, SIM_CONSUMER_REJECT, NULL, 0);
	}
	sim_eq_purge(listener->eq, &listener->fid.fid);
}
