#include "engine/progress.h"

#include "engine/buffering.h"
#include "engine/dispatch.h"
#include "link/completion.h"
#include "link/opener.h"
#include "peer/connect.h"
#include "peer/dial.h"
#include "peer/pace.h"
#include "peer/reception.h"
#include "proto/cancel.h"
#include "proto/sink.h"

/* Batches of completions in one call, and before a failed link is closed. */
#define WEFT_ROUNDS 4
#define WEFT_ROUNDS_BEFORE_REAPING 64
/* While completions keep coming, the chores get one call in this many. */
#define WEFT_CHORE_TURNS 16
/* Calls this close together do the chores, and read the clock, only every other time. */
#define WEFT_SPIN_GAP (2 * WEFT_US)
/* A look at the event queues costs system calls, so it gets rarer while only data comes. */
#define WEFT_NOTICE_INTERVAL (250 * WEFT_US)
#define WEFT_NOTICE_BACKOFF_MAX 4
#define WEFT_NOTICE_INTERVAL_CONNECTING (10 * WEFT_US)
#define WEFT_NOTICE_BATCH 64
#define WEFT_TRIM_INTERVAL (2 * WEFT_SECOND)
/* Half the clock's longest step, so that a sleep is never taken for a suspension. */
#define WEFT_SLEEP_MAX (WEFT_CLOCK_STEP / 2)
/* For what no descriptor announces. */
#define WEFT_SLEEP_BLIND (2 * WEFT_MS)
/* While peers wait for the application to read its completion queue. */
#define WEFT_SLEEP_FULL (20 * WEFT_MS)

static inline void weft_progress_packet(struct weft_core *core, struct weft_peer *peer,
					struct weft_buffer *buffer)
{
	weft_dispatch(peer, buffer);
	weft_buffer_release_soon(core, buffer);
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
	struct weft_core *core = &domain->hub.core;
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

static void weft_progress_connected(struct weft_peer *peer, const struct weft_notice *notice)
{
	struct weft_list *node;

	weft_dial_take_connected(peer, notice);
	while (peer->link && peer->link->established && (node = weft_list_pop(&peer->link->early)))
		weft_progress_packet(&peer->hub->core, peer,
				     weft_owner(node, struct weft_buffer, node));
}

static void weft_progress_notice(const struct weft_notice *notice)
{
	struct weft_link *link = notice->fid ? notice->fid->context : NULL;

	if (!link || !link->owner)
		return;
	if (notice->kind == WEFT_NOTICE_CONNECTED && !link->established)
		weft_progress_connected(link->owner, notice);
	else if (notice->kind == WEFT_NOTICE_DOWN && !link->established)
		weft_dial_take_down(link->owner, notice);
	else if (notice->kind == WEFT_NOTICE_DOWN)
		weft_link_fail(link, weft_cause_make(FI_WEFT_BROKEN, 0, notice->error));
}

static void weft_progress_notices(struct weft_domain *domain)
{
	struct weft_listener *listeners[WEFT_DOORBELL_BATCH];
	struct weft_core *core = &domain->hub.core;
	uint64_t activity = domain->activity;
	struct weft_notice notice;
	size_t count;

	weft_domain_defer_cancel(domain);
	weft_opener_collect(core);
	count = weft_listeners_ready(core, listeners);
	for (size_t i = 0; i < count; i++)
		domain->activity +=
			weft_reception_serve(weft_owner(listeners[i], struct weft_port, listener));
	for (count = 0; count < WEFT_NOTICE_BATCH && weft_listeners_read_notice(core, &notice);
	     count++) {
		if (notice.kind == WEFT_NOTICE_REQUEST)
			weft_reception_serve(
				weft_owner(core->sharing_listener, struct weft_port, listener));
		else
			weft_progress_notice(&notice);
	}
	domain->activity += count;
	if (activity == domain->activity && activity != domain->noticed)
		domain->notice_backoff += domain->notice_backoff < WEFT_NOTICE_BACKOFF_MAX;
	else
		domain->notice_backoff = 0;
	domain->noticed = domain->activity;
	domain->noticed_at = domain->hub.now;
}

static uint64_t weft_progress_notice_interval(const struct weft_domain *domain)
{
	if (domain->hub.core.handshakes)
		return WEFT_NOTICE_INTERVAL_CONNECTING;
	return WEFT_NOTICE_INTERVAL << domain->notice_backoff;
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
	while ((link = weft_link_next_failed(&domain->hub.core)))
		weft_connect_break(link->owner, link->failure);
}

static void weft_progress_timers(struct weft_hub *hub)
{
	struct weft_list expired, *node;

	weft_list_init(&expired);
	weft_wheel_collect(&hub->wheel, hub->now, &expired);
	while ((node = weft_list_pop(&expired))) {
		if (!weft_list_empty(&expired))
			weft_peer_prefetch(weft_owner(expired.next, struct weft_peer, timer.node));
		weft_pump_visit(weft_owner(node, struct weft_peer, timer.node));
	}
	weft_wheel_collect(&hub->far_wheel, hub->now / WEFT_FAR_SCALE, &expired);
	while ((node = weft_list_pop(&expired))) {
		struct weft_peer *peer = weft_owner(node, struct weft_peer, far_timer.node);

		weft_hub_set_far_timer(hub, &peer->far_timer, WEFT_NEVER);
		weft_pump_visit(peer);
	}
	weft_list_each_safe (full, &hub->full_ports)
		weft_port_review_cq(weft_owner(full, struct weft_port, full));
}

/* The deadlines that are no peer's. */
static uint64_t weft_progress_own_due(const struct weft_domain *domain)
{
	uint64_t cancel = weft_cancel_due(&domain->hub), buffering = weft_buffering_due(domain);

	return weft_min(cancel, buffering);
}

static bool weft_progress_wants_trim(const struct weft_domain *domain)
{
	return domain->trimmed != domain->activity;
}

static void weft_progress_trim(struct weft_domain *domain)
{
	bool again = weft_hub_trim(&domain->hub);

	again |= weft_pool_trim(&domain->receives);
	domain->trimmed = domain->activity - again;
	domain->trim_due = domain->hub.read_at + WEFT_TRIM_INTERVAL;
}

static __attribute__((noinline)) void weft_progress_do_chores(struct weft_domain *domain, bool all)
{
	struct weft_hub *hub = &domain->hub;
	struct weft_core *core = &hub->core;
	uint64_t now = hub->now;

	if (all || now - domain->noticed_at >= weft_progress_notice_interval(domain))
		weft_progress_notices(domain);
	if (!weft_list_empty(&core->failed))
		weft_progress_reap(domain);
	if (weft_shared_is_short(core))
		weft_shared_fill(core);
	if (now >= weft_progress_own_due(domain)) {
		weft_domain_defer_cancel(domain);
		weft_cancel_expire(hub);
		weft_buffering_expire(domain);
	}
	if (now >= hub->wheel.tick * WEFT_MS)
		weft_progress_timers(hub);
	if (hub->read_at >= domain->trim_due && weft_progress_wants_trim(domain))
		weft_progress_trim(domain);
}

/* Spares an idle poll the call above. Trimming can wait for the next tick of the timers. */
static inline bool weft_progress_has_chores(const struct weft_domain *domain)
{
	const struct weft_hub *hub = &domain->hub;

	return hub->now - domain->noticed_at >= weft_progress_notice_interval(domain) ||
	       hub->now >= hub->wheel.tick * WEFT_MS || !weft_list_empty(&hub->core.failed) ||
	       weft_shared_is_short(&hub->core) || !weft_list_empty(&hub->canceled) ||
	       !weft_list_empty(&domain->buffering);
}

static weft_inline void weft_progress_chores(struct weft_domain *domain, bool all)
{
	uint64_t before = domain->hub.now, now = weft_hub_clock(&domain->hub);

	domain->spinning = now != before && now - before < WEFT_SPIN_GAP;
	if (all || weft_progress_has_chores(domain))
		weft_progress_do_chores(domain, all);
}

void weft_progress(struct weft_domain *domain)
{
	atomic_store_explicit(&domain->attended, true, memory_order_relaxed);
	weft_pace_turn(&domain->hub);
	if (weft_progress_data(domain) ? ++domain->turns % WEFT_CHORE_TURNS == 0
				       : !domain->spinning)
		weft_progress_chores(domain, false);
	else
		domain->spinning = false;
	weft_pump_ready(&domain->hub);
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
	const struct weft_hub *hub = &domain->hub;
	const struct weft_core *core = &hub->core;
	uint64_t due = weft_wheel_next(&hub->wheel, WEFT_SLEEP_MAX);
	uint64_t held_since = hub->held_since, own = weft_progress_own_due(domain);

	if (own != WEFT_NEVER)
		due = weft_min(due, weft_min(own, hub->now + WEFT_SLEEP_MAX));
	if (!weft_list_empty(&hub->full_ports))
		due = weft_min(due, hub->now + WEFT_SLEEP_FULL);
	if (weft_progress_wants_trim(domain))
		due = weft_min(due,
			       hub->now + weft_max(domain->trim_due, hub->read_at) - hub->read_at);
	if (weft_shared_is_short(core) || core->unwatched || core->notices.fd < 0)
		due = weft_min(due, hub->now + WEFT_SLEEP_BLIND);
	if (held_since)
		due = weft_min(due, hub->now + held_since + WEFT_HOLD_MAX - hub->read_at);
	return due;
}

/* Far timers may be slept for in one piece. That sleep then counts on the domain's clock. */
static uint64_t weft_progress_plan_sleep(struct weft_domain *domain)
{
	struct weft_hub *hub = &domain->hub;
	uint64_t due = weft_progress_due(domain);
	uint64_t far = weft_wheel_next(&hub->far_wheel, WEFT_WHEEL_SLOTS * WEFT_MS);

	if (far == WEFT_NEVER)
		return due;
	due = weft_min(due, far * WEFT_FAR_SCALE);
	if (!hub->wheel.timers && due > hub->now)
		hub->sleeps_until = hub->read_at + due - hub->now;
	return due;
}

uint64_t weft_progress_unattended(struct weft_domain *domain)
{
	struct weft_hub *hub = &domain->hub;
	uint64_t activity = domain->activity, held_since = hub->held_since;

	weft_hub_clock(hub);
	hub->sleeps_until = 0;
	if (held_since && hub->read_at >= held_since + WEFT_HOLD_MAX)
		weft_pace_release(hub, true);
	weft_progress_data(domain);
	weft_pump_ready(hub);
	/* Data comes first: a sleeper may be waiting for it, and for the lock. */
	if (activity == domain->activity || ++domain->turns % WEFT_CHORE_TURNS == 0)
		weft_progress_chores(domain, true);
	weft_pump_ready(hub);
	hub->alarm = false;
	hub->service_due = 0;
	if (activity != domain->activity || !weft_list_empty(&hub->core.failed) ||
	    !weft_core_rest(&hub->core))
		return 0;
	hub->service_due = weft_progress_plan_sleep(domain);
	if (hub->service_due == WEFT_NEVER)
		return WEFT_NEVER;
	return hub->service_due > hub->now ? hub->service_due - hub->now : 0;
}
