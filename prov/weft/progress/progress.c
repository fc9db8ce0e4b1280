#include "progress/progress.h"

#include "message/buffering.h"
#include "peer/accept.h"
#include "peer/coalesce.h"
#include "peer/connect.h"
#include "peer/dial.h"
#include "progress/dispatch.h"
#include "protocol/cancel.h"
#include "protocol/sink.h"
#include "transport/core/core_cq.h"
#include "transport/core/opener.h"

/* Batches of completions in one call, and before a failed link is closed. */
#define WEFT_ROUNDS 4
#define WEFT_ROUNDS_BEFORE_REAPING 64
/* While completions keep coming, the chores get one call in this many. */
#define WEFT_HOUSEKEEPING_TURNS 16
/* Calls this close together do the chores, and read the clock, only every other time. */
#define WEFT_SPIN_GAP (2 * WEFT_US)
/* A look at the event queues costs system calls, so it gets rarer while only data comes. */
#define WEFT_CM_INTERVAL (250 * WEFT_US)
#define WEFT_CM_BACKOFF_MAX 4
#define WEFT_CM_INTERVAL_CONNECTING (10 * WEFT_US)
#define WEFT_CM_BATCH 64
#define WEFT_TRIM_INTERVAL (2 * WEFT_SECOND)
/* Half the clock's longest step, so that a sleep is never taken for a suspension. */
#define WEFT_SLEEP_MAX (WEFT_CLOCK_STEP / 2)
/* For what no descriptor announces. */
#define WEFT_SLEEP_BLIND (2 * WEFT_MS)
/* While peers wait for the application to read its completion queue. */
#define WEFT_SLEEP_FULL (20 * WEFT_MS)

static inline void weft_progress_packet(struct weft_core *core, struct weft_peer *peer,
					struct weft_rx_buffer *buffer)
{
	weft_dispatch(peer, buffer);
	weft_rx_buffer_release_soon(core, buffer);
}

static inline void weft_progress_completion(struct weft_core *core,
					    const struct fi_cq_msg_entry *entry)
{
	struct weft_outcome outcome;

	switch (weft_completion_settle(core, entry, &outcome)) {
	case WEFT_OUTCOME_PACKET:
		weft_progress_packet(core, outcome.link->owner, outcome.buffer);
		break;
	case WEFT_OUTCOME_READ:
		weft_sink_take_read(&outcome.read);
		break;
	case WEFT_OUTCOME_ROOM:
		weft_peer_ready(outcome.link->owner);
		break;
	case WEFT_OUTCOME_NONE:
		break;
	}
}

/* Returns the number of completions. */
static size_t weft_progress_poll(struct weft_domain *domain, bool *more)
{
	struct fi_cq_msg_entry entries[WEFT_COMPLETION_BATCH];
	struct weft_core *core = &domain->worker.core;
	size_t count = weft_completions_read(core, entries);

	for (size_t i = 0; i < count; i++)
		weft_progress_completion(core, &entries[i]);
	domain->activity += count;
	*more = count == WEFT_COMPLETION_BATCH ||
		(count && entries[0].flags == WEFT_COMPLETION_FAILED);
	return count;
}

/* Returns whether there were completions. */
static inline bool weft_progress_data(struct weft_domain *domain)
{
	bool more, any = weft_progress_poll(domain, &more);

	for (int round = 1; weft_unlikely(more) && round < WEFT_ROUNDS; round++)
		weft_progress_poll(domain, &more);
	return any;
}

static void weft_progress_connected(struct weft_peer *peer, const struct weft_cm_event *event)
{
	struct weft_list *node;

	weft_dial_take_connected(peer, event);
	while (peer->link && peer->link->established && (node = weft_list_pop(&peer->link->early)))
		weft_progress_packet(&peer->worker->core, peer,
				     weft_owner(node, struct weft_rx_buffer, node));
}

static void weft_progress_cm_event(const struct weft_cm_event *event)
{
	struct weft_link *link = event->fid ? event->fid->context : NULL;

	if (!link || !link->owner)
		return;
	if (event->kind == WEFT_CM_CONNECTED && !link->established)
		weft_progress_connected(link->owner, event);
	else if (event->kind == WEFT_CM_DOWN && !link->established)
		weft_dial_take_down(link->owner, event);
	else if (event->kind == WEFT_CM_DOWN)
		weft_link_fail(link, weft_cause_make(FI_WEFT_BROKEN, 0, event->error));
}

static void weft_progress_cm(struct weft_domain *domain)
{
	struct weft_listener *listeners[WEFT_DOORBELL_BATCH];
	struct weft_core *core = &domain->worker.core;
	uint64_t activity = domain->activity;
	struct weft_cm_event event;
	size_t count;

	weft_domain_defer_cancel(domain);
	weft_opener_collect(core);
	count = weft_listeners_ready(core, listeners);
	for (size_t i = 0; i < count; i++)
		domain->activity +=
			weft_accept_serve(weft_owner(listeners[i], struct weft_endpoint, listener));
	for (count = 0; count < WEFT_CM_BATCH && weft_listeners_read_event(core, &event); count++) {
		if (event.kind == WEFT_CM_CONNREQ)
			weft_accept_serve(
				weft_owner(core->sharing_listener, struct weft_endpoint, listener));
		else
			weft_progress_cm_event(&event);
	}
	domain->activity += count;
	if (activity == domain->activity && activity != domain->cm_activity)
		domain->cm_backoff += domain->cm_backoff < WEFT_CM_BACKOFF_MAX;
	else
		domain->cm_backoff = 0;
	domain->cm_activity = domain->activity;
	domain->cm_polled_at = domain->worker.now;
}

static uint64_t weft_progress_cm_interval(const struct weft_domain *domain)
{
	if (domain->worker.core.handshakes)
		return WEFT_CM_INTERVAL_CONNECTING;
	return WEFT_CM_INTERVAL << domain->cm_backoff;
}

/* What a link delivered before it failed, a goodbye perhaps, is taken in first. */
static void weft_progress_reap(struct weft_domain *domain)
{
	struct weft_link *link;
	bool more;

	weft_domain_defer_cancel(domain);
	for (int round = 0; round < WEFT_ROUNDS_BEFORE_REAPING; round++) {
		if (!weft_progress_poll(domain, &more))
			break;
	}
	while ((link = weft_link_next_failed(&domain->worker.core)))
		weft_connect_break(link->owner, link->failure);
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

/* The deadlines that are no peer's. */
static uint64_t weft_progress_own_due(const struct weft_domain *domain)
{
	uint64_t cancel = weft_cancel_due(&domain->worker), buffering = weft_buffering_due(domain);

	return weft_min(cancel, buffering);
}

static bool weft_progress_wants_trim(const struct weft_domain *domain)
{
	return domain->trimmed != domain->activity;
}

static void weft_progress_trim(struct weft_domain *domain)
{
	bool again = weft_worker_trim(&domain->worker);

	again |= weft_pool_trim(&domain->receives);
	domain->trimmed = domain->activity - again;
	domain->trim_due = domain->worker.read_at + WEFT_TRIM_INTERVAL;
}

static __attribute__((noinline)) void weft_progress_keep_house(struct weft_domain *domain, bool all)
{
	struct weft_worker *worker = &domain->worker;
	struct weft_core *core = &worker->core;
	uint64_t now = worker->now;

	if (all || now - domain->cm_polled_at >= weft_progress_cm_interval(domain))
		weft_progress_cm(domain);
	if (!weft_list_empty(&core->failed))
		weft_progress_reap(domain);
	if (weft_srx_is_short(core))
		weft_srx_fill(core);
	if (now >= weft_progress_own_due(domain)) {
		weft_domain_defer_cancel(domain);
		weft_cancel_expire(worker);
		weft_buffering_expire(domain);
	}
	if (now >= worker->wheel.tick * WEFT_MS)
		weft_progress_timers(worker);
	if (worker->read_at >= domain->trim_due && weft_progress_wants_trim(domain))
		weft_progress_trim(domain);
}

/* Spares an idle poll the call above. Trimming can wait for the next tick of the timers. */
static inline bool weft_progress_needs_housekeeping(const struct weft_domain *domain)
{
	const struct weft_worker *worker = &domain->worker;

	return worker->now - domain->cm_polled_at >= weft_progress_cm_interval(domain) ||
	       worker->now >= worker->wheel.tick * WEFT_MS ||
	       !weft_list_empty(&worker->core.failed) || weft_srx_is_short(&worker->core) ||
	       !weft_list_empty(&worker->canceled) || !weft_list_empty(&domain->buffering);
}

static weft_inline void weft_progress_housekeeping(struct weft_domain *domain, bool all)
{
	uint64_t before = domain->worker.now, now = weft_worker_clock(&domain->worker);

	domain->spinning = now != before && now - before < WEFT_SPIN_GAP;
	if (all || weft_progress_needs_housekeeping(domain))
		weft_progress_keep_house(domain, all);
}

void weft_progress(struct weft_domain *domain)
{
	atomic_store_explicit(&domain->attended, true, memory_order_relaxed);
	weft_coalesce_end_bursts(&domain->worker);
	if (weft_progress_data(domain) ? ++domain->turns % WEFT_HOUSEKEEPING_TURNS == 0
				       : !domain->spinning)
		weft_progress_housekeeping(domain, false);
	else
		domain->spinning = false;
	weft_scheduler_run_ready(&domain->worker);
}

uint64_t weft_progress_pause(struct weft_domain *domain, uint64_t pause)
{
	weft_domain_leave(domain);
	weft_os_pause(pause);
	weft_domain_enter(domain);
	return weft_min(2 * pause, WEFT_PAUSE_MAX);
}

/* When the service thread is next needed, on the domain's clock. */
static uint64_t weft_progress_due(const struct weft_domain *domain)
{
	const struct weft_worker *worker = &domain->worker;
	const struct weft_core *core = &worker->core;
	uint64_t due = weft_wheel_next(&worker->wheel, WEFT_SLEEP_MAX);
	uint64_t corked_since = worker->corked_since, own = weft_progress_own_due(domain);

	if (own != WEFT_NEVER)
		due = weft_min(due, weft_min(own, worker->now + WEFT_SLEEP_MAX));
	if (!weft_list_empty(&worker->full_endpoints))
		due = weft_min(due, worker->now + WEFT_SLEEP_FULL);
	if (weft_progress_wants_trim(domain))
		due = weft_min(due, worker->now + weft_max(domain->trim_due, worker->read_at) -
					    worker->read_at);
	if (weft_srx_is_short(core) || core->unwatched || core->cm.fd < 0)
		due = weft_min(due, worker->now + WEFT_SLEEP_BLIND);
	if (corked_since)
		due = weft_min(due, worker->now + corked_since + WEFT_CORK_MAX - worker->read_at);
	return due;
}

/* Far timers may be slept for in one piece. That sleep then counts on the domain's clock. */
static uint64_t weft_progress_plan_sleep(struct weft_domain *domain)
{
	struct weft_worker *worker = &domain->worker;
	uint64_t due = weft_progress_due(domain);
	uint64_t far = weft_wheel_next(&worker->far_wheel, WEFT_WHEEL_SLOTS * WEFT_MS);

	if (far == WEFT_NEVER)
		return due;
	due = weft_min(due, far * WEFT_FAR_SCALE);
	if (!worker->wheel.timers && due > worker->now)
		worker->sleeps_until = worker->read_at + due - worker->now;
	return due;
}

uint64_t weft_progress_unattended(struct weft_domain *domain)
{
	struct weft_worker *worker = &domain->worker;
	uint64_t activity = domain->activity, corked_since = worker->corked_since;

	weft_worker_clock(worker);
	worker->sleeps_until = 0;
	if (corked_since && worker->read_at >= corked_since + WEFT_CORK_MAX)
		weft_coalesce_uncork(worker, true);
	weft_progress_data(domain);
	weft_scheduler_run_ready(worker);
	/* Data comes first: a sleeper may be waiting for it, and for the lock. */
	if (activity == domain->activity || ++domain->turns % WEFT_HOUSEKEEPING_TURNS == 0)
		weft_progress_housekeeping(domain, true);
	weft_scheduler_run_ready(worker);
	worker->alarm = false;
	worker->service_due = 0;
	if (activity != domain->activity || !weft_list_empty(&worker->core.failed) ||
	    !weft_core_arm(&worker->core))
		return 0;
	worker->service_due = weft_progress_plan_sleep(domain);
	if (worker->service_due == WEFT_NEVER)
		return WEFT_NEVER;
	return worker->service_due > worker->now ? worker->service_due - worker->now : 0;
}
