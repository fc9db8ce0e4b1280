#include "world/service.h"

#include <stdlib.h>
#include <unistd.h>

#include "core/objects.h"
#include "progress/exit.h"
#include "progress/progress.h"
#include "progress/service_thread.h"

/* More turns than this without a sleep, and the thread is taken to spin. */
#define RESTLESS_TURNS 200000

struct sim_service {
	LIST_ENTRY(sim_service) entry;
	struct sim_timer timer;
	struct weft_domain *domain;
	struct sim_fabric *fabric;
	uint64_t due;
	bool woken;
	unsigned turns;
};

uint64_t sim_service_delay;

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

static void take_turn(struct sim_service *service)
{
	uint64_t sleep;

	service->woken = false;
	require(weft_lock_try(&service->domain->lock), "pauses with its lock held");
	sleep = weft_progress_unattended(service->domain);
	weft_unlock(&service->domain->lock);
	service->due = sleep == SIM_NEVER ? SIM_NEVER : sim_now + sleep;
	service->turns = sleep ? 0 : service->turns + 1;
	require(service->turns < RESTLESS_TURNS, "the service thread never sleeps");
}

static bool has_cause(const struct sim_service *service)
{
	return service->woken || service->due <= sim_now || sim_fabric_has_events(service->fabric);
}

static uint64_t wake_time(uint64_t cause)
{
	return cause == SIM_NEVER ? SIM_NEVER : cause + WEFT_US + random_spread(sim_service_delay);
}

static void on_timer(struct sim_timer *timer)
{
	struct sim_service *service = weft_owner(timer, struct sim_service, timer);
	struct sim_process *process = service->fabric->process;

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

void sim_service_run_dead(void)
{
	struct sim_service *service;

	LIST_FOREACH (service, &services, entry) {
		if (service->fabric->process == sim_current)
			take_turn(service);
	}
}

void sim_service_enlist(void)
{
	struct sim_service *service;

	LIST_FOREACH (service, &services, entry) {
		if (service->fabric->process != sim_current)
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
	service->fabric = sim_newest_fabric;
	service->fabric->service = service;
	LIST_INSERT_HEAD(&services, service, entry);
	sim_current->threads++;
	sim_service_notify(service);
	return 0;
}

void weft_service_stop(struct weft_domain *domain)
{
	struct sim_service *service = find(domain);

	if (!service)
		return;
	service->fabric->process->threads--;
	service->fabric->service = NULL;
	sim_timer_stop(&service->timer);
	LIST_REMOVE(service, entry);
	free(service);
}

void weft_service_halt(struct weft_domain *domain)
{
	weft_service_stop(domain);
}

void weft_service_wake(struct weft_domain *domain)
{
	struct sim_service *service = find(domain);

	if (!service)
		return;
	service->woken = true;
	sim_service_notify(service);
}

void sim_service_ring(struct weft_doorbell *doorbell)
{
	weft_service_wake(weft_owner(doorbell, struct weft_domain, worker.core.doorbell));
}
