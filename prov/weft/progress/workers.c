#include "progress/workers.h"

#include "peer/registration.h"
#include "progress/service_thread.h"
#include "receive/receive.h"

/* About how many file descriptors a worker takes for each of its cores. */
#define WEFT_CORE_DESCRIPTORS 8
#define WEFT_HOT_SLAB ((size_t)16 << 10)
/* The most workers for the endpoints that one thread opens. */
#define WEFT_WORKERS_PER_THREAD 8

static void weft_worker_close(struct weft_worker *worker)
{
	for (struct weft_transport *transport; (transport = worker->transports);) {
		worker->transports = transport->next;
		transport->ops->close(transport);
	}
	weft_warn_of_leak(weft_pool_fini(&worker->receives), "receives");
	weft_warn_of_leak(weft_pool_fini(&worker->ops), "operations");
	weft_warn_of_leak(weft_pool_fini(&worker->hot_parts), "peers");
	weft_warn_of_leak(weft_pool_fini(&worker->registrations), "registrations");
	weft_warn_of_leak(weft_pool_fini(&worker->pipelines), "pipelines");
	weft_heap_fini(&worker->heap);
	weft_hash_fini(&worker->pins);
	weft_hash_fini(&worker->pipelines_by_peer);
	weft_hash_fini(&worker->handshakes);
	weft_tickets_fini(&worker->tickets);
	weft_idmap_fini(&worker->runtime.links);
	weft_os_free(worker);
}

/* Appends the domain's further rails to the transports. One that is out of order is left out. */
static int weft_worker_open_rails(struct weft_worker *worker)
{
	const struct weft_rail_list *list = &worker->domain->rails;
	struct weft_transport **end = worker->local ? &worker->local->next : &worker->network->next;

	for (size_t i = 0; i < list->count; i++) {
		const struct weft_rail_choice *rail = &list->rails[i];
		struct weft_transport *opened;
		int ret = weft_core_open(&worker->runtime, rail->info, &worker->params,
					 !worker->index, worker->network, &opened);

		if (ret == -FI_ENOMEM || ret == -FI_EMFILE)
			return ret;
		if (ret) {
			if (!worker->index)
				weft_log_always(FI_LOG_WARN, FI_LOG_DOMAIN,
						"rail %s is left out: cannot open it: %s\n",
						rail->name, fi_strerror(-ret));
			continue;
		}
		opened->rail = (unsigned)i + 1;
		opened->standby = rail->standby;
		opened->interface = rail->name;
		*end = opened;
		end = &opened->next;
		worker->runtime.has_rails = true;
	}
	return 0;
}

/* Opens every transport of a worker. A peer's home is the first in the list that reaches its
 * address. */
static int weft_worker_open_transports(struct weft_worker *worker)
{
	struct weft_transport *self;
	int ret = weft_core_open(&worker->runtime, worker->domain->info, &worker->params,
				 !worker->index, NULL, &worker->network);

	if (ret)
		return ret;
	worker->transports = worker->network;
	ret = weft_self_open(&worker->runtime, &worker->network->limits, &self);
	if (ret)
		return ret;
	self->next = worker->transports;
	worker->transports = self;
	if (worker->params.shm)
		ret = weft_shm_open(worker->network, &worker->local);
	worker->network->next = worker->local;
	return ret ? ret : weft_worker_open_rails(worker);
}

static int weft_workers_add(struct weft_domain *domain)
{
	struct weft_worker *worker = weft_os_zalloc(sizeof(*worker));
	int ret;

	if (!worker)
		return -FI_ENOMEM;
	weft_worker_init(worker, domain);
	worker->index = domain->worker_count;
	weft_pool_init(&worker->receives, sizeof(struct weft_receive), NULL);
	weft_pool_init(&worker->ops, sizeof(struct weft_op), NULL);
	weft_pool_init(&worker->registrations, sizeof(struct weft_registration), NULL);
	weft_pool_init(&worker->pipelines, sizeof(struct weft_pipeline), NULL);
	weft_pool_init(&worker->hot_parts, sizeof(struct weft_hot), NULL);
	/* Peers are long-lived, so the unused end of a large slab would never be given back. */
	worker->hot_parts.slab_max = WEFT_HOT_SLAB;
	ret = weft_worker_open_transports(worker);
	if (ret) {
		weft_worker_close(worker);
		return ret;
	}
	domain->budget.overhead += WEFT_CORE_DESCRIPTORS * (1 + domain->rails.count);
	domain->workers[worker->index] = worker;
	domain->worker_count++;
	return 0;
}

static unsigned weft_workers_limit(const struct weft_domain *domain)
{
	unsigned limit = 2 * weft_os_processors();

	if (domain->params.workers != WEFT_PARAM_AUTO)
		return (unsigned)domain->params.workers;
	/* The application has promised that one thread at a time uses the domain. */
	if (domain->info->domain_attr->threading == FI_THREAD_DOMAIN)
		return 1;
	return weft_min(weft_min(limit, WEFT_WORKERS_MAX),
			domain->workers[0]->network->limits.workers);
}

/* A device's links take no file descriptors, and those to the other ranks of its host are few. */
static void weft_workers_set_budget(struct weft_domain *domain)
{
	const struct weft_transport *network = domain->workers[0]->network;
	struct weft_budget *budget = &domain->budget;

	budget->most = domain->params.max_connections;
	if (budget->most != WEFT_PARAM_AUTO)
		return;
	budget->by_descriptors = !network->is_device;
	budget->most =
		network->is_device ? network->limits.connections : weft_os_descriptor_limit();
}

int weft_domain_open(struct weft_domain *domain, const struct fi_info *info)
{
	int ret = weft_waker_open_fd();

	if (ret < 0)
		return ret;
	domain->service.wake_fd = ret;
	domain->info = info;
	weft_params_read(&domain->params);
	weft_hash_init(&domain->regions);
	weft_hash_init(&domain->pinnable);
	ret = weft_key_read(&domain->key);
	if (!ret)
		ret = weft_rails_choose(&domain->rails, info);
	if (!ret)
		ret = weft_workers_add(domain);
	if (!ret) {
		weft_workers_set_budget(domain);
		domain->worker_limit = weft_workers_limit(domain);
		ret = weft_service_start(domain);
	}
	if (ret)
		weft_domain_close(domain);
	return ret;
}

void weft_domain_close(struct weft_domain *domain)
{
	weft_service_stop(domain);
	while (domain->worker_count)
		weft_worker_close(domain->workers[--domain->worker_count]);
	weft_key_erase(&domain->key);
	weft_rails_free(&domain->rails);
	weft_hash_fini(&domain->regions);
	weft_hash_fini(&domain->pinnable);
	weft_waker_close_fd(domain->service.wake_fd);
}

void weft_domain_enter(struct weft_domain *domain)
{
	weft_domain_lock(domain);
	for (unsigned i = 0; i < domain->worker_count; i++)
		weft_worker_enter_fast(domain->workers[i]);
}

void weft_domain_leave(struct weft_domain *domain)
{
	for (unsigned i = domain->worker_count; i--;)
		weft_worker_leave(domain->workers[i]);
	weft_domain_unlock(domain);
}

static bool weft_workers_is_mine(struct weft_domain *domain, unsigned index)
{
	return pthread_equal(atomic_load_explicit(&domain->pollers[index], memory_order_relaxed),
			     pthread_self());
}

/*
 * Records the calling thread as the worker's user. It writes only on a change, so that the cache
 * lines of domain->pollers stay shared.
 */
static void weft_workers_claim(struct weft_domain *domain, unsigned index)
{
	if (!weft_workers_is_mine(domain, index))
		atomic_store_explicit(&domain->pollers[index], pthread_self(),
				      memory_order_relaxed);
}

/* Programs often open every endpoint in one thread, so even that thread gets several workers. */
static bool weft_workers_may_grow(struct weft_domain *domain)
{
	unsigned mine = 0;

	for (unsigned i = 0; i < domain->worker_count; i++)
		mine += weft_workers_is_mine(domain, i);
	return domain->worker_count < domain->worker_limit &&
	       (domain->params.workers != WEFT_PARAM_AUTO || mine < WEFT_WORKERS_PER_THREAD);
}

struct weft_worker *weft_workers_choose(struct weft_domain *domain)
{
	struct weft_worker *least = domain->workers[0];

	for (unsigned i = 1; i < domain->worker_count; i++) {
		if (domain->workers[i]->users < least->users)
			least = domain->workers[i];
	}
	/* Without the resources for another worker, sharing one is only slower. */
	if (least->users && weft_workers_may_grow(domain) && !weft_workers_add(domain))
		least = domain->workers[domain->worker_count - 1];
	if (!least->users)
		weft_workers_claim(domain, least->index);
	return least;
}

/* An empty set stands for the first worker. */
static bool weft_workers_include(uint64_t set, unsigned index)
{
	return set ? set >> index & 1 : index == 0;
}

void weft_workers_progress(struct weft_domain *domain, uint64_t set)
{
	struct weft_worker *worker = NULL;

	for (unsigned i = 0, count = domain->worker_count; i < count; i++) {
		if (!weft_workers_include(set, i))
			continue;
		worker = domain->workers[i];
		weft_worker_enter(worker);
		weft_progress(worker);
		weft_worker_leave(worker);
	}
	if (worker && set != WEFT_ALL_WORKERS)
		weft_workers_help(worker);
}

void weft_workers_hand_over(struct weft_domain *domain, uint64_t set,
			    const struct weft_worker *except)
{
	for (unsigned i = 0, count = domain->worker_count; i < count; i++) {
		struct weft_worker *worker = domain->workers[i];

		if (!weft_workers_include(set, i) && !weft_workers_is_mine(domain, i))
			continue;
		worker->service.sleeps = true;
		if (worker == except)
			continue;
		worker->service.handed_over = true;
		weft_waker_ring(&worker->runtime.waker);
	}
}

/* Polls a worker if it is the calling thread's, has users, and is free. Returns whether it did. */
static bool weft_workers_try_poll(struct weft_domain *domain, unsigned index)
{
	struct weft_worker *worker = domain->workers[index];

	if (!weft_workers_is_mine(domain, index) || !worker->users || !weft_lock_try(&worker->lock))
		return false;
	weft_progress(worker);
	weft_worker_leave(worker);
	return true;
}

__attribute__((noinline)) void weft_workers_help_one(struct weft_worker *worker)
{
	struct weft_domain *domain = worker->domain;
	unsigned count = domain->worker_count;
	unsigned turn = atomic_load_explicit(&worker->help_turn, memory_order_relaxed);

	weft_workers_claim(domain, worker->index);
	for (unsigned i = 1; i <= count; i++) {
		unsigned index = (turn + i) % count;

		if (index != worker->index && weft_workers_try_poll(domain, index)) {
			atomic_store_explicit(&worker->help_turn, index, memory_order_relaxed);
			return;
		}
	}
}

uint64_t weft_workers_pause(struct weft_worker *worker, uint64_t pause)
{
	weft_worker_leave(worker);
	for (unsigned i = 0, count = worker->domain->worker_count; i < count; i++) {
		if (i != worker->index)
			weft_workers_try_poll(worker->domain, i);
	}
	weft_os_pause(pause);
	weft_worker_enter(worker);
	return weft_min(2 * pause, WEFT_PAUSE_MAX);
}
