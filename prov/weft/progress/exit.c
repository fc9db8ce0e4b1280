#include "progress/exit.h"

#include <unistd.h>

#include "progress/close.h"
#include "progress/progress.h"
#include "progress/service_thread.h"

static struct weft_lock weft_exit_lock;
static struct weft_list weft_exit_domains = { &weft_exit_domains, &weft_exit_domains };
static _Atomic pid_t weft_exit_process; /* the last to open a domain */

void weft_exit_enlist(struct weft_domain *domain)
{
	weft_lock(&weft_exit_lock);
	weft_list_append(&weft_exit_domains, &domain->service.node);
	weft_exit_process = domain->service.process;
	weft_unlock(&weft_exit_lock);
}

void weft_exit_delist(struct weft_domain *domain)
{
	weft_lock(&weft_exit_lock);
	weft_list_remove(&domain->service.node);
	weft_unlock(&weft_exit_lock);
}

/* A service thread calls this, and exit holds the lock while it waits for that thread. */
void weft_exit_visit_domains(void (*visit)(struct weft_domain *domain, void *argument),
			     void *argument)
{
	if (!weft_lock_try(&weft_exit_lock))
		return;
	weft_list_each (node, &weft_exit_domains) {
		struct weft_domain *domain = weft_owner(node, struct weft_domain, service.node);

		if (domain->service.process == weft_exit_process)
			visit(domain, argument);
	}
	weft_unlock(&weft_exit_lock);
}

/* A signal handler may call exit while its thread holds the lock. */
static bool weft_exit_try_lock(struct weft_lock *lock)
{
	uint64_t deadline = weft_os_now() + WEFT_SECOND;

	while (!weft_lock_try(lock)) {
		if (weft_os_now() >= deadline)
			return false;
		weft_os_pause(10 * WEFT_US);
	}
	return true;
}

/*
 * Starts closing a domain's endpoints. Skips a domain that was inherited through fork, and a worker
 * whose lock cannot be had.
 */
static void weft_exit_begin(struct weft_domain *domain)
{
	if (domain->service.process != getpid()) {
		weft_list_remove(&domain->service.node);
		return;
	}
	for (unsigned i = 0; i < domain->worker_count; i++) {
		struct weft_worker *worker = domain->workers[i];

		if (!weft_exit_try_lock(&worker->lock)) {
			domain->service.skipped |= 1ULL << i;
			continue;
		}
		weft_close_await_offers(worker, NULL);
		weft_list_each (node, &worker->endpoints)
			weft_close_begin(weft_owner(node, struct weft_endpoint, node));
		weft_worker_leave(worker);
	}
}

static struct weft_endpoint *weft_exit_next_endpoint(const struct weft_worker *worker)
{
	weft_list_each (node, &worker->endpoints) {
		struct weft_endpoint *endpoint = weft_owner(node, struct weft_endpoint, node);

		if (!endpoint->draining)
			return endpoint;
	}
	return NULL;
}

static void weft_exit_finish(struct weft_domain *domain)
{
	for (unsigned i = 0; i < domain->worker_count; i++) {
		struct weft_worker *worker = domain->workers[i];
		struct weft_endpoint *endpoint;

		if (domain->service.skipped >> i & 1)
			continue;
		weft_worker_enter(worker);
		while ((endpoint = weft_exit_next_endpoint(worker)))
			weft_close_drain(endpoint);
		/* A dial's thread may still be inside the core. */
		weft_each_transport (transport, worker) {
			if (transport->ops->join_threads)
				transport->ops->join_threads(transport);
		}
		weft_worker_leave(worker);
	}
}

/*
 * A destructor runs after the application's own exit handlers, which may still use an endpoint, and
 * before libfabric's destructor, which unloads the cores. All endpoints start closing before any is
 * waited for, so that their lingers overlap.
 */
static __attribute__((destructor)) void weft_exit(void)
{
	if (weft_exit_process != getpid() || !weft_exit_try_lock(&weft_exit_lock))
		return;
	weft_list_each_safe (node, &weft_exit_domains)
		weft_exit_begin(weft_owner(node, struct weft_domain, service.node));
	weft_list_each (node, &weft_exit_domains)
		weft_exit_finish(weft_owner(node, struct weft_domain, service.node));
	weft_list_each (node, &weft_exit_domains) {
		struct weft_domain *domain = weft_owner(node, struct weft_domain, service.node);

		/* The thread may be waiting for the lock that we could not get. */
		if (!domain->service.skipped)
			weft_service_halt(domain);
	}
	weft_unlock(&weft_exit_lock);
}
