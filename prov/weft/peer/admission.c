#include "peer/admission.h"

#include "peer/connect.h"
#include "peer/dial.h"
#include "peer/park.h"
#include "peer/side.h"
#include "peer/trace.h"
#include "peer/warning.h"

/* The least life of a link, and for how long it must be idle to be parked when nobody waits. */
#define WEFT_LEAST_LIFE (5 * WEFT_MS)
#define WEFT_IDLE_UNWANTED WEFT_SECOND
/* A busy link's turn: this time, and as many round trips, up to a limit. */
#define WEFT_TURN (100 * WEFT_MS)
#define WEFT_TURN_ROUND_TRIPS 16
#define WEFT_TURN_MAX WEFT_SECOND
/* The turn of a dial or an accept. It doubles with each attempt, for a peer that accepts slowly. */
#define WEFT_DIAL_TURN WEFT_SECOND
#define WEFT_DIAL_TURN_DOUBLINGS 5
#define WEFT_SEARCH_TURN WEFT_SECOND
/* The most peers that one pass looks at in vain. */
#define WEFT_PASS_MAX 64
/* A worker's dial may overtake another worker's that has waited this much longer. */
#define WEFT_OVERTAKE_MAX (20 * WEFT_MS)
#define WEFT_STARVING_GAP (250 * WEFT_MS)
/* One dial in this many is a retry, if both kinds wait. */
#define WEFT_RETRY_TURNS 4
#define WEFT_WAIT_WARNING (20 * WEFT_SECOND)
#define WEFT_PAUSE_LONGEST (50 * WEFT_MS)

static struct weft_peer *weft_admission_first(const struct weft_list *list)
{
	return weft_owner(list->next, struct weft_hot, admission)->peer;
}

static void weft_admission_alert(struct weft_worker *worker)
{
	worker->admission.pause = 0;
	worker->runtime.needs_maintenance = true;
	weft_worker_wake_by(worker, worker->now);
}

/* Any worker may have the links to park. */
static void weft_admission_alert_all(struct weft_worker *worker)
{
	weft_admission_alert(worker);
	weft_workers_wake(worker->domain, worker);
}

bool weft_admission_take(struct weft_worker *worker, enum weft_slot slot)
{
	struct weft_budget *budget = &worker->domain->budget;
	bool was_tight = weft_budget_is_exceeded(budget, worker->read_at) &&
			 weft_budget_is_wanted(budget, worker->read_at);
	bool taken = weft_budget_take(budget, slot, worker->read_at);

	if (!was_tight && (taken || slot != WEFT_SLOT_SIDE) &&
	    weft_budget_is_exceeded(budget, worker->read_at))
		weft_admission_alert_all(worker);
	return taken;
}

/* The worker whose first dial is next in line, if that is not this one; or NULL. */
static struct weft_worker *weft_admission_find_earlier(const struct weft_worker *worker)
{
	const struct weft_domain *domain = worker->domain;
	uint64_t own = worker->admission.waits_since;
	uint64_t earliest = own ? own - weft_min(own, WEFT_OVERTAKE_MAX) : WEFT_NEVER;
	struct weft_worker *found = NULL;

	for (unsigned i = 0, count = domain->worker_count; i < count; i++) {
		uint64_t since = domain->workers[i]->admission.waits_since;

		if (since && since < earliest) {
			earliest = since;
			found = domain->workers[i];
		}
	}
	return found;
}

void weft_admission_put(struct weft_worker *worker, enum weft_slot slot)
{
	struct weft_worker *earlier;

	if (!slot)
		return;
	weft_budget_put(&worker->domain->budget, slot);
	if (!worker->domain->budget.waiting)
		return;
	earlier = weft_admission_find_earlier(worker);
	if (earlier)
		weft_waker_ring(&earlier->runtime.waker);
	else
		weft_admission_alert(worker);
}

void weft_admission_seat(struct weft_peer *peer, enum weft_slot slot)
{
	weft_assert(weft_list_empty(&peer->hot->admission));
	peer->hot->slot = (uint8_t)slot;
	if (slot)
		weft_list_append(&peer->worker->admission.seated, &peer->hot->admission);
}

/* The peer whose dial starts next, or NULL. Dials to silent peers must not hold up the rest. */
static struct weft_peer *weft_admission_next(const struct weft_admission *admission)
{
	const struct weft_list *queue = &admission->waiting;

	if (weft_list_empty(queue) || (admission->turn % WEFT_RETRY_TURNS == WEFT_RETRY_TURNS - 1 &&
				       !weft_list_empty(&admission->retrying)))
		queue = &admission->retrying;
	return weft_list_empty(queue) ? NULL : weft_admission_first(queue);
}

/* Tells the other workers how long our next dial has waited. */
static void weft_admission_publish(struct weft_worker *worker)
{
	const struct weft_peer *next = weft_admission_next(&worker->admission);

	worker->admission.waits_since =
		next ? worker->read_at - (worker->now - next->conn.since) : 0;
}

enum weft_slot weft_admission_unseat(struct weft_peer *peer)
{
	struct weft_hot *hot = peer->hot;
	enum weft_slot slot = hot->slot;

	if (!weft_peer_is_hot(peer) || weft_list_empty(&hot->admission))
		return WEFT_SLOT_NONE;
	weft_list_remove(&hot->admission);
	hot->slot = WEFT_SLOT_NONE;
	if (!slot) {
		peer->worker->domain->budget.waiting--;
		weft_admission_publish(peer->worker);
	}
	return slot;
}

static void weft_admission_enqueue(struct weft_peer *peer)
{
	struct weft_admission *admission = &peer->worker->admission;
	struct weft_list *place = &admission->waiting;

	/* A newcomer is kept out until an address probe is over, so that goes first. */
	if (peer->naming.seeking)
		place = place->next;
	else if ((peer->conn.cause && peer->conn.attempts > 1) ||
		 (peer->endpoint->state == WEFT_ENDPOINT_CLOSING &&
		  !weft_connect_must_deliver(peer)))
		place = &admission->retrying;
	weft_list_append(place, &peer->hot->admission);
	weft_admission_publish(peer->worker);
}

bool weft_admission_request(struct weft_peer *peer)
{
	struct weft_worker *worker = peer->worker;
	struct weft_budget *budget = &worker->domain->budget;
	bool was_exceeded;

	if (peer->hot->slot || peer->transport->is_loopback)
		return true;
	if (!budget->waiting && weft_admission_take(worker, WEFT_SLOT_DIAL)) {
		weft_admission_seat(peer, WEFT_SLOT_DIAL);
		return true;
	}
	weft_trace(peer, "waits for room in the budget");
	weft_peer_rare_counters(peer)->budget_waits++;
	weft_fsm_defer_dial(&peer->conn, worker->now);
	weft_admission_enqueue(peer);
	was_exceeded = weft_budget_is_exceeded(budget, worker->read_at);
	if (budget->waiting++ && was_exceeded)
		weft_admission_alert(worker);
	else
		weft_admission_alert_all(worker);
	return false;
}

static bool weft_admission_shrink(struct weft_worker *worker, int cause, size_t held)
{
	worker->domain->budget.is_short = true;
	weft_waker_ring(&worker->runtime.waker);
	if (!weft_budget_shrink(&worker->domain->budget, held, worker->read_at))
		return false;
	weft_warn_shortage(worker, cause);
	weft_admission_alert_all(worker);
	return true;
}

bool weft_admission_absorbs(struct weft_peer *peer, int cause)
{
	/* A device that is out of queue pairs says that it is out of memory. */
	if (!weft_cause_is_limit(cause) || !peer->hot->slot ||
	    (FI_WEFT_CAUSE(cause) == FI_WEFT_NO_MEMORY && !peer->transport->is_device))
		return false;
	return weft_admission_shrink(peer->worker, cause, peer->worker->domain->budget.used - 1);
}

/*
 * A core takes a descriptor for each dial before we can turn it away. A burst of them soon passes,
 * so it lowers the budget only a little at a time.
 */
static void weft_admission_take_starving(struct weft_worker *worker)
{
	struct weft_budget *budget = &worker->domain->budget;

	worker->runtime.starved = false;
	if (worker->read_at < budget->shrunk_at + WEFT_STARVING_GAP)
		return;
	if (!weft_admission_shrink(worker, FI_WEFT_NO_DESCRIPTORS, budget->used))
		weft_warn_starved(worker, &worker->runtime.starved_at);
}

static void weft_admission_start_dials(struct weft_worker *worker)
{
	struct weft_peer *peer;

	while ((peer = weft_admission_next(&worker->admission)) &&
	       !weft_admission_find_earlier(worker) &&
	       weft_budget_take(&worker->domain->budget, WEFT_SLOT_DIAL, worker->read_at)) {
		worker->admission.turn++;
		weft_admission_unseat(peer);
		weft_admission_seat(peer, WEFT_SLOT_DIAL);
		weft_fsm_resume_dial(&peer->conn, worker->now);
		weft_dial(peer);
		weft_connect_review(peer);
		worker->admission.pause = 0;
	}
	if (peer && !peer->conn.warned && weft_connect_is_pending(peer) &&
	    worker->now - peer->conn.since >= WEFT_WAIT_WARNING) {
		weft_fsm_note_warning(&peer->conn);
		weft_warn_queued(peer);
	}
}

/*
 * Traffic sets timer_is_soon, which gives a peer its second chance at no cost. A peer that may be
 * unable to dial would have to be dialed again soon, so it is parked only by force.
 */
static bool weft_admission_is_idle(const struct weft_peer *peer, bool wanted)
{
	const struct weft_conn *conn = &peer->conn;
	const struct weft_hot *hot = peer->hot;
	uint64_t now = peer->worker->now;

	if (peer->timer_is_soon || now - conn->since < WEFT_LEAST_LIFE || hot->reading ||
	    hot->stream.unsent || (hot->stream.oldest && now - conn->heard > 2 * WEFT_ACK_DELAY) ||
	    hot->load.queued || hot->terms.keep_alive || !peer->naming.proven)
		return false;
	return wanted || now - weft_max(conn->heard, conn->since) >= WEFT_IDLE_UNWANTED;
}

static bool weft_admission_has_had_turn(const struct weft_peer *peer)
{
	const struct weft_hot *hot = peer->hot;
	uint64_t now = peer->worker->now, age = now - peer->conn.since;

	/* Its path probes may be what has filled the budget. */
	if (hot->paths && hot->paths->search.began_at &&
	    now - hot->paths->search.began_at < WEFT_SEARCH_TURN)
		return false;
	if (peer->conn.state == WEFT_CONN_UP)
		return age >= weft_min(WEFT_TURN + WEFT_TURN_ROUND_TRIPS * hot->terms.round_trip,
				       WEFT_TURN_MAX);
	return age >= WEFT_DIAL_TURN << weft_min(peer->conn.attempts, WEFT_DIAL_TURN_DOUBLINGS) ||
	       (age >= 2 * WEFT_DIAL_TURN &&
		weft_peer_carrier(peer)->ops->is_queued(hot->link) == WEFT_NOT_QUEUED);
}

/* Returns whether a slot has been freed, or will be. With by_force, a busy peer gives way too. */
static bool weft_admission_evict(struct weft_peer *peer, bool wanted, bool by_force)
{
	if (peer->hot->parking || peer->conn.state == WEFT_CONN_LEAVING)
		return false;
	if (weft_sides_close(peer, false))
		return true;
	if (by_force ? !weft_admission_has_had_turn(peer)
		     : peer->conn.state != WEFT_CONN_UP || !weft_admission_is_idle(peer, wanted))
		return false;
	if (peer->conn.state == WEFT_CONN_UP)
		weft_park_begin(peer, false);
	else
		weft_connect_break(peer, weft_cause_make(FI_WEFT_BROKEN, 0, ETIMEDOUT));
	return true;
}

/* One sweep of the clock hand: each peer that is looked at goes to the back. */
static void weft_admission_make_room(struct weft_worker *worker, bool wanted, bool by_force)
{
	struct weft_list *seated = &worker->admission.seated;
	const struct weft_peer *first_spared = NULL;

	for (int spared = 0; spared < WEFT_PASS_MAX && !weft_list_empty(seated) &&
			     weft_admission_first(seated) != first_spared &&
			     weft_budget_is_exceeded(&worker->domain->budget, worker->read_at);) {
		struct weft_peer *peer = weft_admission_first(seated);

		weft_list_move(seated, seated->next);
		if (weft_admission_evict(peer, wanted, by_force))
			worker->admission.pause = 0;
		else if (!spared++)
			first_spared = peer;
	}
}

void weft_admission_review(struct weft_worker *worker)
{
	struct weft_budget *budget = &worker->domain->budget;
	bool wanted;

	weft_worker_defer_thread_cancel(worker);
	worker->admission.pause =
		weft_min(worker->admission.pause + worker->admission.pause / 4 + WEFT_MS / 4,
			 WEFT_PAUSE_LONGEST);
	if (worker->runtime.starved)
		weft_admission_take_starving(worker);
	weft_admission_start_dials(worker);
	wanted = weft_budget_is_wanted(budget, worker->read_at);
	weft_admission_make_room(worker, wanted, false);
	if (wanted)
		weft_admission_make_room(worker, wanted, true);
}
