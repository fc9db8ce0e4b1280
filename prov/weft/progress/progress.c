#include "progress/progress.h"

#include "peer/admission.h"
#include "peer/coalesce.h"
#include "progress/glance.h"
#include "protocol/cancel.h"
#include "receive/buffering.h"

/* Of polls this close together, only every other reads the clock and does the housekeeping. */
#define WEFT_SPIN_GAP (2 * WEFT_US)
/* Polling for CM events costs system calls, so the interval doubles while only data comes. */
#define WEFT_CM_INTERVAL (250 * WEFT_US)
#define WEFT_CM_BACKOFF_MAX 4
#define WEFT_CM_INTERVAL_CONNECTING (10 * WEFT_US)
#define WEFT_TRIM_INTERVAL (2 * WEFT_SECOND)
/* Half the clock's longest step, so that a sleep is never taken for a suspension. */
#define WEFT_SLEEP_MAX (WEFT_CLOCK_STEP / 2)
/* The longest sleep while peers wait for the application to read its completion queue. */
#define WEFT_SLEEP_FULL (20 * WEFT_MS)

/* Runs the jobs and frees the garbage without the lock, and then finishes the jobs with it. */
static void weft_worker_run_jobs(struct weft_worker *worker)
{
	struct weft_runtime *runtime = &worker->runtime;
	struct weft_garbage *garbage = runtime->garbage;
	struct weft_list jobs, *done;

	runtime->deferred &= ~WEFT_DEFERRED_JOBS;
	runtime->garbage = NULL;
	weft_list_init(&jobs);
	weft_list_splice(&jobs, &runtime->jobs);
	weft_unlock(&worker->lock);
	weft_list_each (node, &jobs) {
		struct weft_job *job = weft_owner(node, struct weft_job, node);

		job->run(job);
	}
	weft_garbage_free(garbage);
	weft_lock(&worker->lock);
	while ((done = weft_list_pop(&jobs))) {
		struct weft_job *job = weft_owner(done, struct weft_job, node);

		job->finish(job);
	}
	weft_scheduler_run_ready(worker);
	weft_thread_cancel_allow(&runtime->guard);
}

__attribute__((noinline)) void weft_worker_leave_slowly(struct weft_worker *worker,
							bool by_application)
{
	struct weft_thread_cancel_guard guard = { 0 };
	unsigned deferred;

	weft_scheduler_run_ready(worker);
	weft_thread_cancel_allow(&worker->runtime.guard);
	while (worker->runtime.deferred & WEFT_DEFERRED_JOBS) {
		weft_thread_cancel_defer(&guard);
		worker->service.in_jobs += by_application;
		weft_worker_run_jobs(worker);
		worker->service.in_jobs -= by_application;
		/*
		 * Jobs that lead to more jobs are progress, and can outlast a nap. If the service
		 * thread took over then, it would compete with this one for the processor.
		 */
		if (by_application && worker->runtime.deferred & WEFT_DEFERRED_JOBS)
			weft_worker_count_poll(worker);
	}
	deferred = worker->runtime.deferred;
	worker->runtime.deferred = 0;
	weft_unlock(&worker->lock);
	if (deferred & WEFT_DEFERRED_WAKE)
		weft_waker_ring(&worker->runtime.waker);
	if (deferred & WEFT_DEFERRED_YIELD)
		weft_os_yield();
	weft_thread_cancel_allow(&guard);
}

static void weft_progress_cm(struct weft_worker *worker)
{
	uint64_t activity = worker->activity;

	weft_worker_defer_thread_cancel(worker);
	weft_each_transport (transport, worker) {
		if (transport->rail && transport->resting && !transport->idle)
			worker->activity += transport->ops->poll(transport);
		if (transport->ops->poll_connections)
			worker->activity += transport->ops->poll_connections(transport);
	}
	if (activity == worker->activity && activity != worker->cm_activity)
		worker->cm_backoff += worker->cm_backoff < WEFT_CM_BACKOFF_MAX;
	else
		worker->cm_backoff = 0;
	worker->cm_activity = worker->activity;
	worker->cm_polled_at = worker->now;
}

static uint64_t weft_progress_cm_interval(const struct weft_worker *worker)
{
	if (worker->runtime.handshakes)
		return WEFT_CM_INTERVAL_CONNECTING;
	return WEFT_CM_INTERVAL << worker->cm_backoff;
}

static void weft_progress_maintain(struct weft_worker *worker)
{
	weft_worker_defer_thread_cancel(worker);
	worker->runtime.needs_maintenance = false;
	weft_each_transport (transport, worker) {
		if (transport->ops->maintain)
			worker->activity += transport->ops->maintain(transport);
	}
	if (weft_admission_is_tight(worker))
		weft_admission_review(worker);
}

static void weft_progress_timers(struct weft_worker *worker)
{
	struct weft_list expired, *node;

	weft_list_init(&expired);
	weft_wheel_collect(&worker->wheel, worker->now, &expired);
	while ((node = weft_list_pop(&expired))) {
		if (!weft_list_empty(&expired))
			weft_peer_prefetch(weft_owner(expired.next, struct weft_peer, timer.node));
		weft_scheduler_on_timer(weft_owner(node, struct weft_peer, timer.node));
	}
	weft_wheel_collect(&worker->far_wheel, worker->now / WEFT_FAR_SCALE, &expired);
	while ((node = weft_list_pop(&expired))) {
		struct weft_peer *peer = weft_owner(node, struct weft_peer, far_timer.node);

		weft_worker_set_far_timer(worker, &peer->far_timer, WEFT_NEVER);
		weft_scheduler_on_timer(peer);
	}
	weft_list_each_safe (full, &worker->full_endpoints)
		weft_endpoint_review_cq(weft_owner(full, struct weft_endpoint, full));
}

/* The earliest deadline that is not in a peer's timer: of a canceled op, or a stored offer. */
static uint64_t weft_progress_own_due(const struct weft_worker *worker)
{
	uint64_t cancel = weft_cancel_due(worker), buffering = weft_buffering_due(worker);

	return weft_min(cancel, buffering);
}

static bool weft_progress_wants_trim(const struct weft_worker *worker)
{
	return worker->trimmed != worker->activity || worker->trim_again;
}

static void weft_progress_trim(struct weft_worker *worker)
{
	weft_worker_trim(worker);
	worker->trim_due = worker->read_at + WEFT_TRIM_INTERVAL;
}

static __attribute__((noinline)) void weft_progress_keep_house(struct weft_worker *worker, bool all)
{
	uint64_t now = worker->now;

	if (all || now - worker->cm_polled_at >= weft_progress_cm_interval(worker))
		weft_progress_cm(worker);
	if (worker->runtime.needs_maintenance)
		weft_progress_maintain(worker);
	if (now >= weft_progress_own_due(worker)) {
		weft_worker_defer_thread_cancel(worker);
		weft_cancel_expire(worker);
		weft_buffering_expire(worker);
	}
	if (now >= worker->wheel.tick * WEFT_MS) {
		weft_progress_timers(worker);
		weft_glance_review(worker);
		if (weft_admission_is_tight(worker))
			weft_admission_review(worker);
	}
	if (worker->read_at >= worker->trim_due && weft_progress_wants_trim(worker))
		weft_progress_trim(worker);
}

/*
 * A cheap test that spares most idle polls weft_progress_keep_house. It ignores trimming, which can
 * wait for the next tick of the timers.
 */
static inline bool weft_progress_needs_housekeeping(const struct weft_worker *worker)
{
	return worker->now - worker->cm_polled_at >= weft_progress_cm_interval(worker) ||
	       worker->now >= worker->wheel.tick * WEFT_MS || worker->runtime.needs_maintenance ||
	       !weft_list_empty(&worker->canceled) || !weft_list_empty(&worker->buffering);
}

static weft_inline void weft_progress_housekeeping(struct weft_worker *worker, bool all)
{
	uint64_t before = worker->now, now = weft_worker_clock(worker);

	worker->spinning = now != before && now - before < WEFT_SPIN_GAP;
	if (all || weft_progress_needs_housekeeping(worker))
		weft_progress_keep_house(worker, all);
}

void weft_progress_look_around(struct weft_worker *worker)
{
	weft_progress_housekeeping(worker, false);
	if (weft_unlikely(worker->now >= worker->glance.due))
		weft_glance(worker);
}

/* When the service thread is next needed, on the worker's clock. */
static uint64_t weft_progress_due(const struct weft_worker *worker)
{
	uint64_t due = weft_wheel_next(&worker->wheel, WEFT_SLEEP_MAX);
	uint64_t corked_since = worker->service.corked_since, own = weft_progress_own_due(worker);

	if (own != WEFT_NEVER)
		due = weft_min(due, weft_min(own, worker->now + WEFT_SLEEP_MAX));
	due = weft_min(due, weft_admission_due(worker));
	if (!weft_list_empty(&worker->full_endpoints))
		due = weft_min(due, worker->now + WEFT_SLEEP_FULL);
	if (weft_progress_wants_trim(worker))
		due = weft_min(due, worker->now + weft_max(worker->trim_due, worker->read_at) -
					    worker->read_at);

	if (corked_since)
		due = weft_min(due, worker->now + corked_since + WEFT_CORK_MAX - worker->read_at);
	return due;
}

/*
 * Returns when the service thread must wake, on the worker's clock. A long sleep for a far timer is
 * recorded in sleeps_until, so that weft_worker_clock does not take it for a suspension.
 */
static uint64_t weft_progress_plan_sleep(struct weft_worker *worker, uint64_t longest)
{
	uint64_t due = weft_progress_due(worker);
	uint64_t far = weft_wheel_next(&worker->far_wheel, WEFT_WHEEL_SLOTS * WEFT_MS);

	if (longest != WEFT_NEVER)
		due = weft_min(due, worker->now + longest);
	if (far == WEFT_NEVER)
		return due;
	due = weft_min(due, far * WEFT_FAR_SCALE);
	if (!worker->wheel.timers && due > worker->now)
		worker->sleeps_until = worker->read_at + due - worker->now;
	return due;
}

/* Collects the transports' file descriptors. Returns the longest sleep that all of them allow. */
static uint64_t weft_progress_arm(struct weft_worker *worker, int all[WEFT_WORKER_FDS],
				  size_t *count)
{
	uint64_t longest = WEFT_NEVER;

	*count = 0;
	weft_each_transport (transport, worker) {
		int fds[WEFT_TRANSPORT_FDS];
		uint64_t sleep;

		weft_assert(*count + WEFT_TRANSPORT_FDS <= WEFT_WORKER_FDS);
		for (size_t i = 0; i < WEFT_TRANSPORT_FDS; i++)
			fds[i] = -1;
		sleep = transport->ops->arm(transport, fds);
		longest = weft_min(longest, sleep);
		for (size_t i = 0; i < WEFT_TRANSPORT_FDS; i++) {
			if (fds[i] >= 0)
				all[(*count)++] = fds[i];
		}
	}
	return longest;
}

bool weft_progress_prepare_sleep(struct weft_worker *worker, int fds[WEFT_WORKER_FDS],
				 size_t *count)
{
	uint64_t activity = worker->activity;

	/* What polls look at only now and then may have ended the last sleep, and would end this.
	 */
	if (worker->slept_activity == activity) {
		weft_progress_data(worker, true);
		weft_progress_housekeeping(worker, true);
		weft_scheduler_run_ready(worker);
	}
	worker->slept_activity = activity;
	if (activity == worker->activity && weft_progress_arm(worker, fds, count))
		return true;
	/* Arming may have used up the event for which the service thread is listening. */
	weft_worker_wake(worker);
	return false;
}

uint64_t weft_progress_unattended(struct weft_worker *worker)
{
	uint64_t activity = worker->activity, corked_since = worker->service.corked_since, longest;

	weft_worker_clock(worker);
	worker->sleeps_until = 0;
	if (corked_since && worker->read_at >= corked_since + WEFT_CORK_MAX)
		weft_coalesce_uncork(worker, true);
	weft_progress_data(worker, true);
	weft_scheduler_run_ready(worker);
	/*
	 * Put housekeeping off while data comes: a thread may await that data, and the lock or the
	 * processor. CM events cost system calls, so look for them only if no data explains the
	 * wake-up.
	 */
	if (activity == worker->activity || ++worker->turns % WEFT_HOUSEKEEPING_TURNS == 0)
		weft_progress_housekeeping(worker,
					   !worker->watch.found_work &&
						   worker->watch.activity == worker->activity);
	weft_scheduler_run_ready(worker);
	worker->runtime.deferred &= ~WEFT_DEFERRED_WAKE;
	worker->service_due = 0;
	if (activity != worker->activity || worker->runtime.deferred)
		return 0;
	longest = weft_progress_arm(worker, worker->watch.fds, &worker->watch.fd_count);
	if (!longest)
		return 0;
	worker->service_due = weft_progress_plan_sleep(worker, longest);
	if (worker->service_due == WEFT_NEVER)
		return WEFT_NEVER;
	return worker->service_due > worker->now ? worker->service_due - worker->now : 0;
}
