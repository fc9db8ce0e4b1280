#include "peer/paths.h"

#include "peer/side.h"
#include "peer/trace.h"
#include "peer/warning.h"

#define WEFT_TICK_MIN (100 * WEFT_MS)
/* A busy host inflates the round trip that is measured, and suspicion costs only a probe. */
#define WEFT_TICK_MAX (200 * WEFT_MS)
#define WEFT_PROBATION WEFT_SECOND
#define WEFT_RELAPSES_MAX 6
/* A failure this soon after a path came back is a relapse. */
#define WEFT_RELAPSE_TIME (300 * WEFT_SECOND)
/* A path is banned at so many strikes, each within this time of the last, or of a ban's end. */
#define WEFT_STRIKES 3
#define WEFT_STRIKE_TIME (60 * WEFT_SECOND)
/* The first ban of such a row. Each further one is twice as long, up to WEFT_RELAPSES_MAX times. */
#define WEFT_BAN (60 * WEFT_SECOND)

/* Whether the peer's first rail has answered ours, or another of ours on the same network. */
static bool weft_paths_names_meet(const struct weft_peer *peer)
{
	const struct weft_rail_addr *ours = peer->endpoint->rail_addrs;

	weft_each_path (path, peer) {
		if (path->proven & 1 &&
		    weft_pairing_is_one_network(ours, &ours[weft_path_rail(peer, path)]))
			return true;
	}
	return false;
}

static void weft_paths_match(struct weft_peer *peer)
{
	const struct weft_endpoint *endpoint = peer->endpoint;
	struct weft_paths *paths = peer->hot->paths;
	uint8_t partners[WEFT_RAILS_MAX];

	paths->remotes[0] = (struct weft_rail_addr){ peer->route, endpoint->rail_addrs[0].flags };
	weft_pairing_match(endpoint->rail_addrs, endpoint->rail_count, paths->remotes,
			   paths->remote_count, weft_paths_names_meet(peer), partners);
	weft_each_path (path, peer) {
		uint8_t partner = partners[weft_path_rail(peer, path)];

		if (path->partner != partner) {
			path->failed = false;
			path->good_since = 0;
		}
		path->partner = partner;
	}
}

static bool weft_paths_allocate(struct weft_peer *peer)
{
	struct weft_paths *paths = weft_os_zalloc(sizeof(*paths) + peer->endpoint->rail_count *
									   sizeof(paths->paths[0]));

	if (paths)
		paths->remote_count = 1;
	peer->hot->paths = paths;
	return paths;
}

void weft_paths_open(struct weft_peer *peer)
{
	const struct weft_av_entry *entry = peer->naming.entry;
	struct weft_rail_addr second;
	bool has_second;

	if (peer->hot->paths || peer->transport != peer->worker->network)
		return;
	has_second = weft_av_second_rail(entry, &second);
	if ((peer->endpoint->rail_count == 1 && !has_second) || !weft_paths_allocate(peer))
		return;
	if (has_second)
		peer->hot->paths->remotes[peer->hot->paths->remote_count++] = second;
	weft_paths_match(peer);
}

void weft_paths_close(struct weft_peer *peer)
{
	if (!peer->hot->paths)
		return;
	weft_sides_close(peer, true);
	weft_os_free(peer->hot->paths);
	peer->hot->paths = NULL;
}

/*
 * A peer without an address is dialed at the host that its dial came from. If that is one of its
 * further rails, nothing translated the dial, and its first rail is at its name.
 */
static void weft_paths_review_route(struct weft_peer *peer, const struct weft_settings *settings)
{
	if (peer->naming.has_address || weft_addr_compare(&peer->route, &peer->address))
		return;
	for (size_t i = 0; i < settings->rail_count; i++) {
		if (!weft_addr_same_host(&settings->rails[i].addr, &peer->address))
			continue;
		peer->origin->is_rail = true;
		peer->route = peer->naming.name;
		weft_each_path (path, peer)
			path->proven = 0;
	}
}

void weft_paths_learn(struct weft_peer *peer, const struct weft_settings *settings)
{
	struct weft_paths *paths;

	if (!peer->hot->paths) {
		if (!settings->rail_count || peer->transport != peer->worker->network ||
		    !weft_paths_allocate(peer))
			return;
		peer->hot->paths->active.local =
			weft_endpoint_rail_of(peer->endpoint, weft_peer_carrier(peer));
		peer->hot->paths->paths[peer->hot->paths->active.local].proven =
			!weft_peer_is_local(peer);
		peer->hot->paths->accepted = !peer->conn.dialer;
		peer->hot->paths->origin = peer->address;
	}
	paths = peer->hot->paths;
	/* Their targets are indexes into the list that is replaced. */
	weft_sides_close(peer, true);
	memcpy(paths->remotes + 1, settings->rails, settings->rail_count * sizeof(*paths->remotes));
	paths->remote_count = 1 + settings->rail_count;
	weft_paths_review_route(peer, settings);
	weft_paths_match(peer);
	if (paths->accepted || paths->active.remote >= paths->remote_count)
		paths->active.remote =
			weft_paths_find_remote(peer, paths->active.local, &paths->origin);
	paths->has_last = false;
	weft_paths_take_link(peer);
}

uint64_t weft_paths_tick(const struct weft_peer *peer)
{
	return weft_min(weft_max(2 * peer->hot->terms.round_trip, WEFT_TICK_MIN), WEFT_TICK_MAX);
}

bool weft_paths_fits(const struct weft_peer *peer, struct weft_pair pair)
{
	const struct weft_paths *paths = peer->hot->paths;

	return pair.remote < paths->remote_count &&
	       weft_pairing_fits(&peer->endpoint->rail_addrs[pair.local],
				 &paths->remotes[pair.remote]);
}

bool weft_paths_is_standby(const struct weft_peer *peer, struct weft_pair pair)
{
	return (peer->endpoint->rail_addrs[pair.local].flags |
		peer->hot->paths->remotes[pair.remote].flags) &
	       WEFT_RAIL_STANDBY;
}

static unsigned weft_paths_order(const struct weft_peer *peer, struct weft_pair pair, bool failed)
{
	const struct weft_path *path = &peer->hot->paths->paths[pair.local];
	unsigned standby = weft_paths_is_standby(peer, pair), others = path->partner != pair.remote;
	unsigned banned = weft_paths_is_banned(peer, pair);
	unsigned kind =
		banned << 4 | standby << 3 | others << 2 | (unsigned)failed << 1 | path->slow;

	return (kind * WEFT_RAILS_MAX + pair.local) * WEFT_RAILS_MAX + pair.remote;
}

unsigned weft_paths_rank(const struct weft_peer *peer, struct weft_pair pair)
{
	return weft_paths_order(peer, pair, false);
}

unsigned weft_paths_rank_in_need(const struct weft_peer *peer, struct weft_pair pair)
{
	return weft_paths_order(peer, pair, peer->hot->paths->paths[pair.local].failed);
}

const struct weft_addr *weft_paths_address(const struct weft_peer *peer, struct weft_pair pair)
{
	return pair.remote ? &peer->hot->paths->remotes[pair.remote].addr : &peer->route;
}

uint8_t weft_paths_find_remote(const struct weft_peer *peer, uint8_t rail,
			       const struct weft_addr *origin)
{
	const struct weft_paths *paths = peer->hot->paths;
	uint8_t partner = paths->paths[rail].partner;

	for (struct weft_pair pair = { rail, 0 }; origin && pair.remote < paths->remote_count;
	     pair.remote++) {
		if (weft_paths_fits(peer, pair) &&
		    weft_addr_same_host(origin, weft_paths_address(peer, pair)))
			return pair.remote;
	}
	/* The peer's first rail may have another address than the one that we dial. */
	if (origin && weft_addr_same_host(origin, &peer->naming.name) &&
	    weft_paths_fits(peer, (struct weft_pair){ rail, 0 }))
		return 0;
	/* An address that was translated on the way says nothing. */
	return partner == WEFT_NO_RAIL || !rail ? 0 : partner;
}

bool weft_paths_is_from_peer(const struct weft_peer *peer, struct weft_pair pair,
			     const struct weft_hello *answer)
{
	if (peer->conn.remote)
		return weft_session_incarnation(answer->session) ==
		       weft_session_incarnation(peer->conn.remote);
	/* Whoever answers at the address that the application gave is the peer, as on any path. */
	return !pair.remote || !weft_addr_compare(&answer->name, &peer->route);
}

bool weft_paths_was_hung_up_on(const struct weft_peer *peer, struct weft_pair pair, int cause)
{
	return !(peer->endpoint->rail_addrs[pair.local].flags & WEFT_RAIL_DEVICE) &&
	       (FI_WEFT_CORE_ERROR(cause) == EIO || FI_WEFT_CORE_ERROR(cause) == ECONNRESET);
}

void weft_paths_take_dial(struct weft_peer *peer, const struct weft_connreq *connreq,
			  const struct weft_hello *hello)
{
	struct weft_paths *paths;

	weft_paths_open(peer);
	paths = peer->hot->paths;
	if (!paths || connreq->listener == peer->endpoint->local_listener)
		return;
	paths->accepted = true;
	paths->fled |= !!(hello->features & WEFT_HELLO_FAILOVER);
	paths->origin = connreq->origin ? *connreq->origin : (struct weft_addr){ 0 };
	paths->active.local = weft_endpoint_rail_of(peer->endpoint, connreq->listener->transport);
	paths->active.remote = weft_paths_find_remote(peer, paths->active.local, connreq->origin);
}

void weft_paths_end_search(struct weft_peer *peer)
{
	struct weft_search *search = &peer->hot->paths->search;

	weft_sides_close(peer, true);
	search->began_at = search->switch_at = 0;
	search->stalled = search->unreached = search->unsure = search->starved = false;
	/* Probes may have gone unanswered only because the peer was stopped. */
	weft_each_path (path, peer) {
		path->doubted_at = 0;
		path->misses = 0;
	}
}

void weft_paths_take_link(struct weft_peer *peer)
{
	struct weft_paths *paths = peer->hot->paths;

	if (!paths)
		return;
	weft_paths_end_search(peer);
	paths->search.checked_at = 0;
	paths->accepted = !peer->conn.dialer;
	if (weft_peer_is_local(peer)) {
		paths->has_last = false;
		return;
	}
	if (!paths->has_last || !weft_pair_equal(paths->last, paths->active)) {
		if (paths->has_last)
			paths->paths[paths->last.local].rate = paths->rate;
		paths->rate = paths->paths[paths->active.local].rate;
	}
	if (paths->has_last && paths->fled && !weft_pair_equal(paths->last, paths->active)) {
		weft_peer_rare_counters(peer)->failovers++;
		paths->paths[paths->last.local].fruitless |= 1U << paths->last.remote;
		paths->search.fled_at = peer->worker->now;
		weft_paths_fail(peer, paths->last);
	}
	weft_paths_note_answer(peer, paths->active);
	paths->last = paths->active;
	paths->has_last = true;
	paths->fled = false;
}

void weft_paths_note_answer(struct weft_peer *peer, struct weft_pair pair)
{
	struct weft_path *path = &peer->hot->paths->paths[pair.local];

	path->proven |= 1U << pair.remote;
	if (pair.remote != path->partner)
		return;
	path->misses = 0;
	path->doubted_at = 0;
	path->answered_at = peer->worker->now;
	if (!path->good_since)
		path->good_since = peer->worker->now;
}

/* Returns whether the path has only now been marked as failed. */
static bool weft_paths_mark_failed(struct weft_peer *peer, struct weft_pair pair)
{
	struct weft_path *path = &peer->hot->paths->paths[pair.local];
	uint64_t now = peer->worker->now;

	if (pair.remote != path->partner)
		return false;
	weft_trace(peer, "the path on rail %u has failed", pair.local);
	path->good_since = 0;
	path->doubted_at = 0;
	path->dial_at = now + weft_paths_tick(peer);
	if (path->failed)
		return false;
	path->relapses = path->changed_at && now - path->changed_at < WEFT_RELAPSE_TIME
				 ? weft_min(path->relapses + 1, WEFT_RELAPSES_MAX)
				 : 0;
	path->failed = true;
	path->changed_at = now;
	peer->endpoint->rails[pair.local].failures++;
	return true;
}

void weft_paths_fail(struct weft_peer *peer, struct weft_pair pair)
{
	const struct weft_paths *paths = peer->hot->paths;

	if (weft_paths_mark_failed(peer, pair))
		weft_warn_rail_failed(peer, pair.local,
				      paths->paths[pair.local].proven >> pair.remote & 1,
				      paths->active.local);
}

bool weft_paths_is_banned(const struct weft_peer *peer, struct weft_pair pair)
{
	const struct weft_path *path = &peer->hot->paths->paths[pair.local];

	return peer->worker->now < path->banned_until && path->banned >> pair.remote & 1;
}

void weft_paths_strike(struct weft_peer *peer, struct weft_pair pair)
{
	struct weft_paths *paths = peer->hot->paths;
	struct weft_path *path = &paths->paths[pair.local];
	uint64_t now = peer->worker->now;

	if (now > weft_max(path->struck_at, path->banned_until) + WEFT_STRIKE_TIME)
		path->strikes = path->bans = 0;
	path->struck_at = now;
	path->strikes += path->strikes < WEFT_STRIKES;
	if (path->strikes < WEFT_STRIKES || weft_paths_is_banned(peer, pair))
		return;
	if (now >= path->banned_until) {
		path->banned = 0;
		path->banned_until = now + (WEFT_BAN << path->bans);
		path->bans += path->bans < WEFT_RELAPSES_MAX;
	}
	path->banned |= 1U << pair.remote;
	paths->search.escapes = 0;
	paths->search.escape_at = 0;
	weft_paths_mark_failed(peer, pair);
	weft_warn_rail_banned(peer, pair.local, path->banned_until - now);
}

uint64_t weft_path_probation(const struct weft_path *path)
{
	return WEFT_PROBATION << path->relapses;
}

void weft_path_recover(struct weft_peer *peer, struct weft_path *path)
{
	path->failed = false;
	path->changed_at = peer->worker->now;
	path->dial_at = 0;
	peer->endpoint->rails[weft_path_rail(peer, path)].recoveries++;
	weft_warn_rail_back(peer, weft_path_rail(peer, path));
}
