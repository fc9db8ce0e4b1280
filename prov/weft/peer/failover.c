#include "peer/failover.h"

#include <limits.h>

#include "peer/connect.h"
#include "peer/dial.h"
#include "peer/park.h"
#include "peer/side.h"
#include "peer/trace.h"
#include "peer/upkeep.h"

/* A peer that wants a link dials again within this time. */
#define WEFT_REDIAL_MAX (3 * WEFT_SECOND)
/* A standby path waits this many ticks for a regular one, whose probe may be slower. */
#define WEFT_STANDBY_TICKS 4
#define WEFT_QUEUED_PATIENCE WEFT_SECOND
/* One probe in this many of a search is given time for a slow path. */
#define WEFT_PATIENT_TURNS 8
/* The longest that a probe waits in the queue of a stopped peer's host. */
#define WEFT_QUEUED_MAX (10 * WEFT_SECOND)
/* Fewer received bytes than this are only the peer's link probes, and show nothing. */
#define WEFT_PROBE_BYTES 256
/* The timer never runs more often than this for a path. */
#define WEFT_REVIEW_GAP (10 * WEFT_MS)
/* The wait before a banned path is left again, if the other did not work. It doubles six times. */
#define WEFT_ESCAPE_GAP WEFT_SECOND

static bool weft_failover_has_network_link(const struct weft_peer *peer)
{
	return peer->hot->link && !weft_peer_is_local(peer);
}

/* Since when the main link has been silent while an answer is owed to us; or WEFT_NEVER. */
static uint64_t weft_failover_silent_since(const struct weft_peer *peer)
{
	const struct weft_conn *conn = &peer->conn;
	const struct weft_hot *hot = peer->hot;

	if (!weft_failover_has_network_link(peer) || hot->parking & WEFT_PARKING_WE_MOVE)
		return WEFT_NEVER;
	if (conn->state == WEFT_CONN_DIALING)
		return conn->since;
	if (conn->state == WEFT_CONN_UP &&
	    (hot->stream.oldest || hot->reading || (conn->link_probes && conn->need)))
		return weft_max(conn->heard, conn->since);
	return WEFT_NEVER;
}

/* When to look at a silent main link. The looks become rarer while its peer is merely stopped. */
static uint64_t weft_failover_check_at(const struct weft_peer *peer)
{
	const struct weft_search *search = &peer->hot->paths->search;
	uint64_t since = weft_failover_silent_since(peer), tick = weft_paths_tick(peer);

	if (since == WEFT_NEVER)
		return WEFT_NEVER;
	/* The last look is just before the switch. */
	if (search->checked_at < search->switch_at && search->checked_at > since)
		return search->switch_at;
	if (search->checked_at > since)
		return search->checked_at + (tick << weft_min(search->checks / 4, 6));
	if (peer->conn.state == WEFT_CONN_DIALING)
		return since + (2U + weft_peer_carrier(peer)->is_device) * tick;
	return since + tick;
}

/*
 * A link is stalled if bytes have been waiting to leave since the last look, and none has moved.
 * The peer's host takes bytes even for a stopped process, so an empty link is given some. The
 * replies to our reads can be stuck on their own, and then hold back the answer to those bytes.
 */
static void weft_failover_check_link(struct weft_peer *peer, bool follows)
{
	struct weft_search *search = &peer->hot->paths->search;
	struct weft_link_activity now = weft_peer_carrier(peer)->ops->sample(peer->hot->link);
	bool waits = now.backlog ? now.delivered == search->activity.delivered
				 : peer->hot->reading && peer->conn.link_probes;

	search->stalled =
		follows && waits && now.received < search->activity.received + WEFT_PROBE_BYTES;
	search->activity = now;
	if (!now.backlog)
		weft_connect_probe(peer);
}

/* Whether a failure says more than a reset does. Without that, one silent dial blames no path. */
static bool weft_failover_points_to_path(int cause)
{
	return FI_WEFT_VERBS_STATUS(cause) || FI_WEFT_CORE_ERROR(cause) == ETIMEDOUT ||
	       weft_cause_is_no_route(cause);
}

/* A dial that the peer's host has taken is given longer: most likely the peer is only busy. */
static void weft_failover_check_dial(struct weft_peer *peer)
{
	struct weft_search *search = &peer->hot->paths->search;
	enum weft_queued queued = weft_peer_carrier(peer)->ops->is_queued(peer->hot->link);

	search->unsure = queued == WEFT_QUEUED || (queued == WEFT_PERHAPS_QUEUED &&
						   !weft_failover_points_to_path(peer->conn.cause));
	search->unreached = queued != WEFT_QUEUED ||
			    peer->worker->now - peer->conn.since >= WEFT_QUEUED_PATIENCE;
}

/* Returns whether the active path seems dead. */
static bool weft_failover_check(struct weft_peer *peer)
{
	struct weft_search *search = &peer->hot->paths->search;
	uint64_t since = weft_failover_silent_since(peer);
	bool follows = search->checked_at > since;

	search->stalled = search->stalled && follows;
	if (peer->worker->now >= weft_failover_check_at(peer)) {
		search->checks = follows ? search->checks + (search->checks < UINT8_MAX) : 0;
		search->checked_at = peer->worker->now;
		if (peer->conn.state == WEFT_CONN_UP)
			weft_failover_check_link(peer, follows);
		else
			weft_failover_check_dial(peer);
	}
	if (peer->conn.state == WEFT_CONN_UP)
		return search->stalled;
	return search->unreached &&
	       (peer->conn.state == WEFT_CONN_DIALING || peer->conn.state == WEFT_CONN_WAITING);
}

/* Whether the peer is still trying to get a link, or to use one. */
static bool weft_failover_is_trying(const struct weft_peer *peer)
{
	return !weft_dial_is_forbidden(peer) &&
	       (peer->hot->link ||
		(!peer->conn.rest && peer->worker->now - peer->conn.since < WEFT_REDIAL_MAX));
}

/* The next path to probe from a rail: that to its partner, and each other in turn in between. */
static struct weft_pair weft_failover_next_probe(const struct weft_peer *peer,
						 const struct weft_path *path)
{
	const struct weft_paths *paths = peer->hot->paths;
	struct weft_pair pair = weft_path_pair(peer, path), others[WEFT_RAILS_MAX];
	size_t count = 0;

	if (weft_pair_equal(pair, paths->active))
		pair.remote = WEFT_NO_RAIL;
	for (struct weft_pair other = { pair.local, 0 }; other.remote < paths->remote_count;
	     other.remote++) {
		if (other.remote != path->partner && !weft_pair_equal(other, paths->active) &&
		    weft_paths_fits(peer, other))
			others[count++] = other;
	}
	if (!count || (pair.remote != WEFT_NO_RAIL && path->turn % 2 == 0))
		return pair;
	return others[(pair.remote == WEFT_NO_RAIL ? path->turn : path->turn / 2U) % count];
}

static bool weft_failover_wants_probe(const struct weft_peer *peer, const struct weft_path *path)
{
	return !path->link && !(path->answered & ~path->fruitless) &&
	       weft_failover_next_probe(peer, path).remote != WEFT_NO_RAIL;
}

static void weft_failover_begin_search(struct weft_peer *peer)
{
	struct weft_search *search = &peer->hot->paths->search;

	/* Links that keep failing cut each search short, so the next goes on where it ended. */
	search->is_repeat = peer->conn.heard < search->latest_at;
	if (!search->is_repeat)
		search->probed = peer->hot->paths->active.local;
	weft_trace(peer, "searches for another path");
	weft_sides_close(peer, true);
	search->began_at = search->latest_at = peer->worker->now;
	weft_each_path (path, peer) {
		path->answered = 0;
		path->misses = 0;
		path->dial_at = 0;
		path->turn = search->is_repeat ? path->turn : 0;
		if (peer->conn.heard > search->fled_at)
			path->fruitless = 0;
	}
}

static bool weft_failover_is_fruitless(const struct weft_peer *peer, struct weft_pair pair)
{
	return peer->hot->paths->paths[pair.local].fruitless >> pair.remote & 1;
}

/*
 * The best of the paths that have answered in this search. Its remote is WEFT_NO_RAIL if none. A
 * path may answer probes and drop long packets, so each is tried before any is tried again.
 */
static struct weft_pair weft_failover_best_answer(const struct weft_peer *peer)
{
	struct weft_pair best = { 0, WEFT_NO_RAIL };
	unsigned best_rank = UINT_MAX;

	weft_each_path (path, peer) {
		struct weft_pair pair = { weft_path_rail(peer, path), 0 };
		unsigned fresh = path->answered & ~path->fruitless, rank;

		if (!path->answered)
			continue;
		pair.remote = (uint8_t)__builtin_ctz(fresh ? fresh : path->answered);
		rank = weft_paths_rank_in_need(peer, pair) + (fresh ? 0 : UINT_MAX / 2);
		if (rank < best_rank) {
			best = pair;
			best_rank = rank;
		}
	}
	return best;
}

static void weft_failover_choose(struct weft_peer *peer, struct weft_pair pair)
{
	struct weft_paths *paths = peer->hot->paths;

	weft_trace(peer, "switches to the path from rail %u to rail %u", pair.local, pair.remote);
	if (!paths->has_last)
		paths->last = paths->active;
	paths->has_last = true;
	/* If the old path may be sound, it is left to peer/upkeep.c to find out. */
	if (weft_pair_equal(paths->last, paths->active))
		paths->fled = !paths->search.unsure;
	else if (weft_pair_equal(paths->last, pair))
		paths->fled = false;
	weft_paths_end_search(peer);
	paths->active = pair;
	/* It may be banned, and the old link's end is no reason to leave it again. */
	paths->search.escape_at = weft_max(paths->search.escape_at, peer->worker->now + 1);
}

static void weft_failover_switch(struct weft_peer *peer, struct weft_pair pair)
{
	struct weft_search *search = &peer->hot->paths->search;

	weft_failover_choose(peer, pair);
	search->switches += search->switches < UINT8_MAX;
	search->switched_at = peer->worker->now;
	if (peer->conn.state == WEFT_CONN_UP)
		weft_connect_fail(peer, weft_cause_make(FI_WEFT_BROKEN, 0, ETIMEDOUT));
	else if (peer->hot->link)
		weft_connect_drop(peer);
	weft_fsm_take_new_path(&peer->conn, peer->worker->now);
}

/*
 * The peer has answered elsewhere. The active path gets as long again as that took, and a tick.
 * When every path answers probes and none carries the work, switches become rarer. That wait counts
 * from the last switch, since each link's end may end the search too.
 */
static void weft_failover_plan_switch(struct weft_peer *peer, struct weft_pair pair)
{
	struct weft_search *search = &peer->hot->paths->search;
	uint64_t now = peer->worker->now, tick = weft_paths_tick(peer);
	uint64_t took = now - peer->hot->paths->paths[pair.local].since;

	if (peer->conn.heard > search->switched_at || !weft_failover_is_fruitless(peer, pair))
		search->switches = 0;
	search->switch_at = weft_max(now + weft_min(took, 2 * tick) + tick,
				     search->switched_at + (tick << weft_min(search->switches, 5)));
	weft_fsm_hasten_dial(&peer->conn, now);
}

/* Whether a better path than the best so far may be about to answer. */
static bool weft_failover_expects_better(const struct weft_peer *peer, struct weft_pair best)
{
	if (!weft_paths_is_standby(peer, best) || peer->hot->paths->search.is_repeat ||
	    peer->worker->now - peer->hot->paths->search.began_at >=
		    WEFT_STANDBY_TICKS * weft_paths_tick(peer))
		return false;
	weft_each_path (path, peer) {
		struct weft_pair pair = weft_path_link_pair(peer, path);

		if (path->link && !weft_paths_is_standby(peer, pair))
			return true;
	}
	return false;
}

static void weft_failover_search(struct weft_peer *peer)
{
	struct weft_paths *paths = peer->hot->paths;
	struct weft_search *search = &paths->search;
	size_t count = peer->endpoint->rail_count;
	bool is_trying = weft_failover_is_trying(peer);
	struct weft_pair best;

	if (!search->began_at)
		weft_failover_begin_search(peer);
	/* The budget may not hold every probe, so the rails take turns, the active one last. */
	for (size_t i = 1, previous = search->probed; is_trying && i <= count; i++) {
		struct weft_path *path = &paths->paths[(previous + i) % count];

		if (peer->worker->now < path->dial_at || !weft_failover_wants_probe(peer, path))
			continue;
		/* Probes that keep going unanswered must not keep waiting dials out. */
		if (path->misses > 1 && peer->worker->domain->budget.waiting) {
			path->dial_at = peer->worker->now + weft_paths_tick(peer);
			search->starved = true;
		} else if (weft_side_dial(peer, weft_failover_next_probe(peer, path),
					  WEFT_SIDE_PROBING)) {
			path->turn++;
			search->probed = weft_path_rail(peer, path);
		} else {
			search->starved = true;
		}
	}
	best = weft_failover_best_answer(peer);
	if (best.remote == WEFT_NO_RAIL)
		return;
	if (!search->switch_at)
		weft_failover_plan_switch(peer, best);
	else if (peer->worker->now >= search->switch_at &&
		 !weft_failover_expects_better(peer, best))
		weft_failover_switch(peer, best);
}

/*
 * A rail probes one path at a time, so in a search a dark one must not keep it from the others.
 * Only a few probes of its partner wait for long, in case that path is merely slow.
 */
static bool weft_failover_is_brief(const struct weft_peer *peer, const struct weft_path *path)
{
	if (peer->worker->domain->budget.waiting)
		return true;
	if (path->partner == WEFT_NO_RAIL)
		return false;
	return path->target != path->partner ||
	       (peer->hot->paths->search.began_at && path->turn % WEFT_PATIENT_TURNS != 1);
}

/* When an extra link's dial or accept is given up. Each miss doubles the wait, up to a limit. */
static uint64_t weft_failover_patience(const struct weft_peer *peer, const struct weft_path *path)
{
	unsigned is_device, doublings;

	if (!path->link || path->state == WEFT_SIDE_UP)
		return WEFT_NEVER;
	is_device = path->link->transport->is_device;
	doublings = weft_min(path->misses + 2 * is_device,
			     is_device || peer->hot->paths->search.began_at ? 3U : 1U);
	if (weft_failover_is_brief(peer, path))
		doublings = is_device;
	return path->used_at + (4 * weft_paths_tick(peer) << doublings);
}

static void weft_failover_expire(struct weft_peer *peer, struct weft_path *path)
{
	if (peer->worker->now - path->since < WEFT_QUEUED_MAX &&
	    !peer->worker->domain->budget.waiting &&
	    path->link->transport->ops->is_queued(path->link) == WEFT_QUEUED)
		path->used_at = peer->worker->now;
	else
		weft_side_time_out(peer, path);
}

void weft_failover_review(struct weft_peer *peer)
{
	weft_each_path (path, peer) {
		if (peer->worker->now >= weft_failover_patience(peer, path))
			weft_failover_expire(peer, path);
	}
	if (weft_failover_check(peer)) {
		weft_failover_search(peer);
		return;
	}
	if (peer->hot->paths->search.began_at)
		weft_paths_end_search(peer);
	weft_upkeep_review(peer);
}

uint64_t weft_failover_due(const struct weft_peer *peer)
{
	const struct weft_search *search = &peer->hot->paths->search;
	uint64_t due = search->began_at ? WEFT_NEVER : weft_upkeep_due(peer);
	bool probes = search->began_at && weft_failover_is_trying(peer);

	due = weft_min(due, weft_failover_check_at(peer));
	if (search->switch_at)
		due = weft_min(due, search->switch_at);
	weft_each_path (path, peer) {
		due = weft_min(due, weft_failover_patience(peer, path));
		if (probes && weft_failover_wants_probe(peer, path))
			due = weft_min(due, path->dial_at);
	}
	return weft_max(due, peer->worker->now + WEFT_REVIEW_GAP);
}

bool weft_failover_has_untried(const struct weft_peer *peer)
{
	if (!peer->hot->paths->search.starved)
		return false;
	weft_each_path (path, peer) {
		if (!path->misses && (path->link || weft_failover_wants_probe(peer, path)))
			return true;
	}
	return false;
}

void weft_failover_note_answer(struct weft_peer *peer)
{
	struct weft_paths *paths = peer->hot->paths;

	if (!paths || weft_peer_is_local(peer))
		return;
	paths->search.unreached = false;
	weft_paths_note_answer(peer, paths->active);
}

/* The path that ranks next below the active one; or after the worst, the best. */
static struct weft_pair weft_failover_next_in_turn(const struct weft_peer *peer)
{
	const struct weft_paths *paths = peer->hot->paths;
	unsigned own = weft_paths_rank(peer, paths->active), least = UINT_MAX;
	struct weft_pair next = paths->active;

	for (size_t i = 0; i < peer->endpoint->rail_count * paths->remote_count; i++) {
		struct weft_pair pair = { (uint8_t)(i / paths->remote_count),
					  (uint8_t)(i % paths->remote_count) };
		unsigned distance = weft_paths_rank(peer, pair) - own - 1;

		if (distance < least && weft_paths_fits(peer, pair)) {
			next = pair;
			least = distance;
		}
	}
	return next;
}

/*
 * With no room for probes, the dials themselves must try the paths. A change of path ends the
 * search, so it must not discard an answer, or a probe that may be about to get one.
 */
static void weft_failover_move_on(struct weft_peer *peer)
{
	struct weft_pair best = weft_failover_best_answer(peer);

	if (best.remote != WEFT_NO_RAIL) {
		weft_failover_choose(peer, best);
		return;
	}
	weft_each_path (path, peer) {
		if (path->state == WEFT_SIDE_PROBING &&
		    peer->worker->now - path->since < weft_paths_tick(peer))
			return;
	}
	weft_failover_choose(peer, weft_failover_next_in_turn(peer));
}

void weft_failover_note_park(struct weft_peer *peer)
{
	struct weft_paths *paths = peer->hot->paths;

	if (!paths || !paths->search.stalled || !paths->search.starved)
		return;
	paths->search.unsure = true;
	weft_failover_choose(peer, weft_failover_next_in_turn(peer));
}

/* The best path that is neither banned nor known to have failed; or else the active one. */
static struct weft_pair weft_failover_best_sound(const struct weft_peer *peer)
{
	struct weft_pair best = peer->hot->paths->active;

	weft_each_path (path, peer) {
		for (struct weft_pair pair = { weft_path_rail(peer, path), 0 };
		     pair.remote < peer->hot->paths->remote_count; pair.remote++) {
			if (weft_paths_fits(peer, pair) && !weft_paths_is_banned(peer, pair) &&
			    !(path->failed && pair.remote == path->partner) &&
			    weft_paths_rank(peer, pair) < weft_paths_rank(peer, best))
				best = pair;
		}
	}
	return best;
}

/*
 * Links on such a path may not last for as long as a probe takes, so the dial itself tries the
 * other. If that is dead, a search follows as for any failed dial.
 */
void weft_failover_note_break(struct weft_peer *peer)
{
	struct weft_paths *paths = peer->hot->paths;
	uint64_t now = peer->worker->now;
	struct weft_pair best;

	if (!paths || !weft_paths_is_banned(peer, paths->active) || now < paths->search.escape_at)
		return;
	best = weft_failover_best_sound(peer);
	if (weft_pair_equal(best, paths->active))
		return;
	paths->search.escape_at = now + (WEFT_ESCAPE_GAP << paths->search.escapes);
	paths->search.escapes += paths->search.escapes < 6;
	paths->search.unsure = false;
	weft_failover_choose(peer, best);
	weft_fsm_take_new_path(&peer->conn, now);
}

void weft_failover_note_failure(struct weft_peer *peer, int cause)
{
	struct weft_paths *paths = peer->hot->paths;

	if (!paths || weft_peer_is_local(peer) || FI_WEFT_CORE_ERROR(cause) == EBUSY ||
	    FI_WEFT_CAUSE(cause) == FI_WEFT_NO_DESCRIPTORS ||
	    FI_WEFT_CAUSE(cause) == FI_WEFT_FIREWALLED)
		return;
	paths->search.unreached = true;
	paths->search.unsure = weft_cause_is_limit(cause) || paths->search.starved ||
			       weft_paths_was_hung_up_on(peer, paths->active, cause) ||
			       (paths->search.unsure && FI_WEFT_CORE_ERROR(cause) == ETIMEDOUT);
	if (paths->search.starved && !weft_cause_is_refusal(cause))
		weft_failover_move_on(peer);
	weft_peer_check_soon(peer);
}
