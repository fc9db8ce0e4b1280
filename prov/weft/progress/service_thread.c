#include "progress/service_thread.h"

#include <dlfcn.h>
#include <link.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "peer/coalesce.h"
#include "progress/exit.h"
#include "progress/progress.h"

/* How long the thread stays away after it has seen the application make progress. */
#define WEFT_NAP (8 * WEFT_MS)
#define WEFT_NAP_PROMPT WEFT_MS
/* After this many wakes for nothing, a core's descriptor is taken to be stuck. */
#define WEFT_FRUITLESS_MAX 1024
#define WEFT_SLICE (100 * WEFT_US)

/* The kernel's struct sched_attr, which the C library may not declare. */
struct weft_schedule {
	uint32_t size, policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t runtime, deadline, period;
};

/* On a core that the application keeps busy, a thread with a short slice is run sooner. */
static void weft_service_ask_for_short_slice(void)
{
	struct weft_schedule schedule = { 0 };

	if (syscall(SYS_sched_getattr, 0, &schedule, sizeof(schedule), 0) ||
	    schedule.policy != SCHED_OTHER)
		return;
	schedule.runtime = WEFT_SLICE;
	syscall(SYS_sched_setattr, 0, &schedule, 0);
}

/*
 * The time until held frames may be overdue. While there are holds, the thread keeps looking, so
 * that a burst need not wake it.
 */
static uint64_t weft_service_watch(struct weft_worker *worker)
{
	bool lately = atomic_exchange(&worker->corked_lately, false);
	uint64_t since, now;

	worker->watched = lately;
	since = worker->corked_since;
	if (!since)
		return lately ? WEFT_CORK_MAX : WEFT_NEVER;
	now = weft_os_now();
	return now < since + WEFT_CORK_MAX ? since + WEFT_CORK_MAX - now : 0;
}

/* Returns whether a descriptor of the core ended the sleep. */
static bool weft_service_sleep(struct weft_core *core, bool listen, uint64_t time)
{
	struct pollfd fds[] = { { .fd = core->doorbell.bell, .events = POLLIN },
				{ .fd = core->doorbell.listeners, .events = POLLIN },
				{ .fd = core->cm.fd, .events = POLLIN },
				{ .fd = core->cq_fd, .events = POLLIN } };
	struct timespec timeout = { (time_t)(time / WEFT_SECOND), (long)(time % WEFT_SECOND) };
	int ready = ppoll(fds, listen ? weft_count(fds) : 1, time == WEFT_NEVER ? NULL : &timeout,
			  NULL);
	eventfd_t rings;

	if (!fds[0].revents)
		return ready > 0;
	eventfd_read(fds[0].fd, &rings);
	return false;
}

/* Stays off the lock for as long as the application makes progress by itself. */
static void weft_service_stand_by(struct weft_domain *domain)
{
	struct weft_worker *worker = &domain->worker;

	while (!domain->service.stopping && atomic_exchange(&domain->attended, false)) {
		uint64_t now = weft_os_now(),
			 end = now + (domain->prompt ? WEFT_NAP_PROMPT : WEFT_NAP);

		for (; now < end && !domain->service.stopping; now = weft_os_now()) {
			uint64_t cork = weft_service_watch(worker);

			if (!cork || atomic_exchange(&domain->handed_over, false))
				return;
			weft_service_sleep(&worker->core, false, weft_min(cork, end - now));
		}
	}
}

static void *weft_service_run(void *arg)
{
	struct weft_domain *domain = arg;
	struct weft_worker *worker = &domain->worker;
	uint64_t activity = 0;
	unsigned fruitless = 0;

	weft_service_ask_for_short_slice();
	for (; !domain->service.stopping; weft_service_stand_by(domain)) {
		uint64_t time, cork;

		domain->handed_over = false;
		weft_lock(&domain->lock);
		time = weft_progress_unattended(domain);
		fruitless = activity == domain->activity ? fruitless + 1 : 0;
		activity = domain->activity;
		weft_cancel_allow(&worker->core.guard);
		weft_unlock(&domain->lock);
		if (fruitless > WEFT_FRUITLESS_MAX)
			weft_service_sleep(&worker->core, false, WEFT_CORK_MAX);
		cork = weft_service_watch(worker);
		time = weft_min(time, cork);
		if (time && !weft_service_sleep(&worker->core, true, time))
			fruitless = 0;
	}
	return NULL;
}

/*
 * Otherwise the first connection would wait for the plug-in's code to be paged in, and so would
 * the first failure: perhaps from a file server, in the very outage that it is about.
 */
static void weft_service_load_code(void)
{
	const ElfW(Ehdr) * header;
	const ElfW(Phdr) * segments;
	Dl_info plugin;

	if (!dladdr(&weft_provider, &plugin))
		return;
	header = plugin.dli_fbase;
	segments = (const void *)((const char *)header + header->e_phoff);
	for (size_t i = 0; i < header->e_phnum; i++) {
		if (segments[i].p_type == PT_LOAD && segments[i].p_flags & PF_X)
			madvise(plugin.dli_fbase, segments[i].p_vaddr + segments[i].p_memsz,
				MADV_POPULATE_READ);
	}
}

int weft_service_start(struct weft_domain *domain)
{
	int ret = weft_os_thread_start(&domain->service.thread, "weft-service", weft_service_run,
				       domain);

	if (ret)
		return ret;
	weft_service_load_code();
	domain->service.process = getpid();
	weft_exit_enlist(domain);
	return 0;
}

void weft_service_halt(struct weft_domain *domain)
{
	struct weft_cancel_guard guard = { 0 };

	if (domain->service.process != getpid() || atomic_exchange(&domain->service.stopping, true))
		return;
	weft_service_wake(domain);
	weft_cancel_defer(&guard);
	pthread_join(domain->service.thread, NULL);
	weft_cancel_allow(&guard);
}

void weft_service_stop(struct weft_domain *domain)
{
	if (!domain->service.process)
		return;
	weft_exit_delist(domain);
	weft_service_halt(domain);
}

void weft_service_wake(struct weft_domain *domain)
{
	weft_doorbell_ring(&domain->worker.core.doorbell);
}
