/* Entering and leaving a worker, and its progress: completions, connection events and timers. */
#ifndef WEFT_PROGRESS_H
#define WEFT_PROGRESS_H

#include "peer/coalesce.h"
#include "peer/scheduler.h"
#include "worker/worker.h"

/* While completions keep coming, one poll in this many does the housekeeping. */
#define WEFT_HOUSEKEEPING_TURNS 16
/* The range of sleeps between the polls of a call that waits; see weft_workers_pause. */
#define WEFT_PAUSE_MIN (20 * WEFT_US)
#define WEFT_PAUSE_MAX WEFT_MS

/*
 * Takes the lock without deferring pthread_cancel, which would add two atomic instructions to a
 * short message. Whatever may reach a system call must then first call
 * weft_worker_defer_thread_cancel.
 */
static inline void weft_worker_enter_fast(struct weft_worker *worker)
{
	weft_lock(&worker->lock);
}

/* Takes the lock, and defers pthread_cancel until weft_worker_leave. */
static inline void weft_worker_enter(struct weft_worker *worker)
{
	weft_lock(&worker->lock);
	weft_worker_defer_thread_cancel(worker);
}

/*
 * The slow path of leaving a worker: runs the ready peers, releases the lock, runs the jobs and
 * rings the waker. It retakes the lock to finish each batch of jobs.
 */
void weft_worker_leave_slowly(struct weft_worker *worker, bool by_application);

/* Runs the queues of the peers that have become ready, and releases the lock. */
static weft_inline void weft_worker_leave_as(struct weft_worker *worker, bool application)
{
	if (weft_unlikely(worker->runtime.deferred)) {
		weft_worker_leave_slowly(worker, application);
		return;
	}
	weft_thread_cancel_allow(&worker->runtime.guard);
	weft_unlock(&worker->lock);
}

/* weft_worker_leave_as, for a call of the application's. */
static weft_inline void weft_worker_leave(struct weft_worker *worker)
{
	weft_worker_leave_as(worker, true);
}

/* Returns whether there were completions. With all, idle and resting transports are polled too. */
static weft_inline bool weft_progress_data(struct weft_worker *worker, bool all)
{
	struct weft_transport *transport = worker->transports;
	size_t count = 0;

	/* The list is never empty. */
	do {
		if (all || !(transport->idle | transport->resting))
			count += transport->ops->poll(transport);
	} while ((transport = transport->next));
	worker->activity += count;
	return count;
}

/*
 * Whether a poll may skip the clock, and all that depends on it. One that has found work normally
 * does, because the application waits for that work.
 */
static inline bool weft_progress_is_hurried(struct weft_worker *worker, bool found)
{
	bool waited = worker->waited;

	worker->waited = !found;
	if (!found)
		return worker->spinning;
	/* Work at every poll may mean that polls are rare, and a resting network must not wait. */
	return ++worker->turns % WEFT_HOUSEKEEPING_TURNS && (waited || !worker->network->resting);
}

/* The rest of a poll that is not hurried: reads the clock, and does what has become due. */
void weft_progress_look_around(struct weft_worker *worker);

/* Makes progress on the application's behalf. */
static weft_inline void weft_progress(struct weft_worker *worker)
{
	weft_worker_count_poll(worker);
	weft_coalesce_end_bursts(worker);
	if (weft_progress_is_hurried(worker, weft_progress_data(worker, false)))
		worker->spinning = false;
	else
		weft_progress_look_around(worker);
	weft_scheduler_run_ready(worker);
}

/*
 * The application is about to sleep on the transports' file descriptors itself. Fills them in, or
 * returns false if there is work to do first. Timers are left to the service thread.
 */
bool weft_progress_prepare_sleep(struct weft_worker *worker, int fds[WEFT_WORKER_FDS],
				 size_t *count);

/*
 * Makes progress on the service thread's behalf, and sets the file descriptors in worker->watch.
 * Returns how long the thread may sleep if those and the waker stay quiet: 0, a time, or
 * WEFT_NEVER.
 */
uint64_t weft_progress_unattended(struct weft_worker *worker);

#endif
