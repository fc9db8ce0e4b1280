#include "world/service.h"

#include <stdlib.h>
#include <unistd.h>

#include "core/objects.h"
#include "local/local.h"
#include "progress/exit.h"
#include "progress/service.h"
#include "progress/service_thread.h"
#include "transport/shm/shm_link.h"

/* More turns than this without a sleep, and the thread is taken to spin. */
#define RESTLESS_TURNS 200000

struct sim_service {
	LIST_ENTRY(sim_service) entry;
	struct sim_timer timer;
	struct weft_domain *domain;
	struct sim_process *process;
	uint64_t due;   /* when the thread has asked to run next */
	bool woken;     /* a waker has rung since its last turn */
	unsigned turns; /* turns in a row without a sleep */
};

uint64_t sim_service_delay, sim_service_wakes;

static LIST_HEAD(, sim_service) services;

static struct sim_service *find(const struct weft_domain *domain)
{
	struct sim_service *service;

	LIST_FOREACH (service, &services, entry) {
		if (service->domain == domain)
			return service;
	}
	return NULL;
}

/* The fabric behind one of the file descriptors that the thread has learned, or NULL. */
static struct sim_fabric *fabric_at(const struct weft_worker *worker, size_t index)
{
	const struct sim_eq *eq = sim_eq_find(worker->watch.fds[index]);

	return eq ? eq->fabric : NULL;
}

/* Has the fabrics of all the domain's rails notify the service, or with NULL nobody. */
static void subscribe(const struct weft_domain *domain, struct sim_service *service)
{
	for (unsigned i = 0; i < domain->worker_count; i++) {
		for (size_t index = 0; index < domain->workers[i]->watch.fd_count; index++) {
			struct sim_fabric *fabric = fabric_at(domain->workers[i], index);

			if (fabric)
				fabric->service = service;
		}
	}
}

static bool is_readable(const struct weft_worker *worker)
{
	if (!worker->watch.standby.listening)
		return false;
	for (size_t i = 0; i < worker->watch.fd_count; i++) {
		const struct sim_fabric *fabric = fabric_at(worker, i);

		if (fabric ? sim_fabric_has_events(fabric)
			   : sim_set_is_readable(worker->watch.fds[i]))
			return true;
	}
	return false;
}

/*
 * The thread has slept on the worker's file descriptors until its own timer, so no local link may
 * have work. A wake-up that is lost there would only be a delay, which the oracle cannot see.
 */
static void check_no_missed_wake(const struct weft_worker *worker)
{
	if (!worker->local || !worker->watch.standby.listening || worker->watch.readable ||
	    sim_local.may_miss_wakes)
		return;
	weft_list_each (node, &weft_shm_of(worker->local)->established) {
		const struct weft_shm_link *link = weft_owner(node, struct weft_shm_link, member);

		require(!weft_ring_peek(&link->in), "has slept with a record in its ring");
		require(!link->has_work && !weft_shm_link_is_unblocked(link),
			"has slept though it could write to its ring");
	}
}

static void take_turn(struct sim_service *service)
{
	struct weft_domain *domain = service->domain;

	for (unsigned i = 0; i < domain->worker_count; i++) {
		require(!domain->workers[i]->lock.state, "pauses with its lock held");
		domain->workers[i]->watch.readable = is_readable(domain->workers[i]);
		if (!service->woken && !service->turns)
			check_no_missed_wake(domain->workers[i]);
	}
	sim_service_wakes += !service->turns;
	service->woken = false;
	service->due = weft_service_step(domain);
	subscribe(domain, service);
	service->turns = service->due > sim_now ? 0 : service->turns + 1;
	require(service->turns < RESTLESS_TURNS, "the service thread never sleeps");
}

static bool has_cause(const struct sim_service *service)
{
	for (unsigned i = 0; i < service->domain->worker_count; i++) {
		if (is_readable(service->domain->workers[i]))
			return true;
	}
	return service->woken || service->due <= sim_now;
}

static uint64_t wake_time(uint64_t cause)
{
	return cause == SIM_NEVER ? SIM_NEVER : cause + WEFT_US + random_spread(sim_service_delay);
}

static void on_timer(struct sim_timer *timer)
{
	struct sim_service *service = weft_owner(timer, struct sim_service, timer);
	struct sim_process *process = service->process;

	if (process->dead)
		return;
	if (process->suspended_until > sim_now) {
		sim_timer_set(timer, wake_time(process->suspended_until));
		return;
	}
	sim_current = process;
	if (has_cause(service))
		take_turn(service);
	sim_timer_set(timer, wake_time(has_cause(service) ? sim_now : service->due));
}

void sim_service_notify(struct sim_service *service)
{
	uint64_t at = wake_time(sim_now);

	if (!service->timer.slot || at < service->timer.at)
		sim_timer_set(&service->timer, at);
}

void sim_service_notify_process(const struct sim_process *process)
{
	struct sim_service *service;

	LIST_FOREACH (service, &services, entry) {
		if (service->process == process)
			sim_service_notify(service);
	}
}

void sim_service_run_dead(void)
{
	struct sim_service *service;

	LIST_FOREACH (service, &services, entry) {
		for (unsigned i = 0;
		     service->process == sim_current && i < service->domain->worker_count; i++)
			weft_service_serve(service->domain->workers[i]);
	}
}

void sim_service_enlist(void)
{
	struct sim_service *service;

	LIST_FOREACH (service, &services, entry) {
		if (service->process != sim_current)
			continue;
		service->domain->service.process = getpid();
		weft_exit_enlist(service->domain);
	}
}

int weft_service_start(struct weft_domain *domain)
{
	struct sim_service *service;

	if (!sim_process_request("a thread"))
		return -FI_ENOMEM;
	service = allocate(sizeof(*service));
	service->timer.fire = on_timer;
	service->domain = domain;
	service->process = sim_current;
	LIST_INSERT_HEAD(&services, service, entry);
	sim_current->threads++;
	domain->service.lifelines.thread =
		sim_current->forbidden & SIM_CALL_LIFELINES ? 0 : (uint32_t)sim_current->pid;
	sim_service_notify(service);
	return 0;
}

void weft_service_stop(struct weft_domain *domain)
{
	struct sim_service *service = find(domain);

	if (!service)
		return;
	service->process->threads--;
	sim_lifelines_cut(&domain->service.lifelines);
	subscribe(domain, NULL);
	sim_timer_stop(&service->timer);
	LIST_REMOVE(service, entry);
	free(service);
}

void weft_service_halt(struct weft_domain *domain)
{
	weft_service_stop(domain);
}

void sim_service_wake(struct weft_domain *domain)
{
	struct sim_service *service = find(domain);

	if (!service)
		return;
	service->woken = true;
	sim_service_notify(service);
}
