#include "progress/service_thread.h"

#include <dlfcn.h>
#include <link.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "look/look_thread.h"
#include "progress/exit.h"
#include "progress/progress.h"
#include "progress/service.h"

#define WEFT_SLICE (100 * WEFT_US)

/* The kernel's struct sched_attr, which the C library may not declare. */
struct weft_schedule {
	uint32_t size, policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t runtime, deadline, period;
};

/* On a processor that the application keeps busy, a thread with a short time slice runs sooner. */
static void weft_service_ask_for_short_slice(void)
{
	struct weft_schedule schedule = { 0 };

	if (syscall(SYS_sched_getattr, 0, &schedule, sizeof(schedule), 0) ||
	    schedule.policy != SCHED_OTHER)
		return;
	schedule.runtime = WEFT_SLICE;
	syscall(SYS_sched_setattr, 0, &schedule, 0);
}

/* This replaces the C library's list, which is empty: the thread takes no robust mutex. */
static void weft_service_hold_lifelines(struct weft_lifelines *lifelines)
{
	lifelines->head = (struct robust_list_head){ .list.next = &lifelines->head.list,
						     .futex_offset = WEFT_LIFELINE_OFFSET };
	if (!syscall(SYS_set_robust_list, &lifelines->head, sizeof(lifelines->head)))
		lifelines->thread = (uint32_t)syscall(SYS_gettid);
}

/* Sleeps until a waker rings, a watched file descriptor is readable, or the system time until. */
static void weft_service_sleep(struct weft_domain *domain, uint64_t until)
{
	struct pollfd fds[1 + WEFT_WORKERS_MAX * WEFT_WORKER_FDS];
	struct weft_watch *watches[weft_count(fds)];
	uint64_t now = weft_os_now(), time = until - weft_min(now, until);
	struct timespec timeout = { (time_t)(time / WEFT_SECOND), (long)(time % WEFT_SECOND) };
	eventfd_t rings;
	nfds_t count = 1;

	fds[0] = (struct pollfd){ .fd = domain->service.wake_fd, .events = POLLIN };
	for (unsigned i = 0, workers = domain->worker_count; i < workers; i++) {
		struct weft_watch *watch = &domain->workers[i]->watch;

		for (size_t j = 0; watch->standby.listening && j < watch->fd_count; j++) {
			watches[count] = watch;
			fds[count++] = (struct pollfd){ .fd = watch->fds[j], .events = POLLIN };
		}
	}
	if ((!time && count == 1) ||
	    ppoll(fds, count, until == WEFT_NEVER ? NULL : &timeout, NULL) <= 0)
		return;
	if (fds[0].revents)
		eventfd_read(fds[0].fd, &rings);
	for (nfds_t i = 1; i < count; i++)
		watches[i]->readable |= fds[i].revents != 0;
}

static void *weft_service_run(void *arg)
{
	struct weft_domain *domain = arg;

	weft_service_hold_lifelines(&domain->service.lifelines);
	domain->service.started = true;
	weft_service_ask_for_short_slice();
	while (!domain->service.stopping)
		weft_service_sleep(domain, weft_service_step(domain));
	return NULL;
}

/*
 * Pages the plug-in's code in. Otherwise the first connection would wait for that, and so would the
 * first failure: perhaps from a file server, in the very outage that it is about.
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
	while (!domain->service.started)
		weft_os_pause(10 * WEFT_US);
	domain->service.process = getpid();
	weft_look_enlist(domain, weft_worker_leave_slowly);
	weft_exit_enlist(domain);
	return 0;
}

void weft_service_halt(struct weft_domain *domain)
{
	struct weft_thread_cancel_guard guard = { 0 };

	if (domain->service.process != getpid() || atomic_exchange(&domain->service.stopping, true))
		return;
	weft_eventfd_signal(domain->service.wake_fd);
	weft_thread_cancel_defer(&guard);
	weft_look_delist(domain);
	pthread_join(domain->service.thread, NULL);
	weft_thread_cancel_allow(&guard);
}

void weft_service_stop(struct weft_domain *domain)
{
	if (!domain->service.process)
		return;
	weft_exit_delist(domain);
	weft_service_halt(domain);
}
