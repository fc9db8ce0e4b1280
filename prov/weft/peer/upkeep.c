#include "peer/upkeep.h"

#include "peer/connect.h"
#include "peer/dial.h"
#include "peer/park.h"
#include "peer/side.h"

/* Paths are looked after for this long after the last traffic. */
#define WEFT_UPKEEP_TIME (2 * WEFT_SECOND)
#define WEFT_SIDE_IDLE (30 * WEFT_SECOND)
/* A path is slow if another carries this many times as much. */
#define WEFT_SLOW_RATIO 32
/* The stream moves only to a path that has answered this recently. */
#define WEFT_ANSWER_FRESH WEFT_SECOND
/* A side link's reads get at most this many ticks, or times what one chunk should take. */
#define WEFT_READ_PATIENCE 5

static bool weft_upkeep_applies(const struct weft_peer *peer)
{
	return peer->conn.state == WEFT_CONN_UP && !weft_peer_is_local(peer) &&
	       !peer->hot->parking && peer->endpoint->state == WEFT_ENDPOINT_ENABLED;
}

static bool weft_upkeep_is_recent(const struct weft_peer *peer, uint64_t time)
{
	return time && peer->worker->now - time < WEFT_UPKEEP_TIME;
}

/*
 * Only the side that dialed moves the stream, so two that rank the paths differently agree. A slow
 * path and a banned one are the exceptions, since the dialer may not know of that.
 */
static bool weft_upkeep_is_better(const struct weft_peer *peer, const struct weft_path *path)
{
	const struct weft_paths *paths = peer->hot->paths;

	return (peer->conn.dialer || paths->paths[paths->active.local].slow ||
		weft_paths_is_banned(peer, paths->active)) &&
	       path->partner != WEFT_NO_RAIL &&
	       weft_paths_rank(peer, weft_path_pair(peer, path)) <
		       weft_paths_rank(peer, peer->hot->paths->active);
}

/* What to dial on a rail, or WEFT_SIDE_NONE. */
static enum weft_side_state weft_upkeep_wants(const struct weft_peer *peer,
					      const struct weft_path *path)
{
	const struct weft_paths *paths = peer->hot->paths;
	struct weft_pair pair = weft_path_pair(peer, path);

	if (path->link || path->doubted_at || path->partner == WEFT_NO_RAIL ||
	    weft_pair_equal(pair, paths->active) || weft_paths_is_banned(peer, pair) ||
	    !weft_upkeep_is_recent(peer, peer->conn.heard) || weft_dial_is_forbidden(peer))
		return WEFT_SIDE_NONE;
	if (path->failed || weft_upkeep_is_better(peer, path))
		return WEFT_SIDE_PROBING;
	/* On a standby path, the stream is about to move to any regular one that works. */
	return weft_upkeep_is_recent(peer, paths->wanted_at) &&
			       !weft_paths_is_standby(peer, paths->active) &&
			       !weft_paths_is_standby(peer, pair) &&
			       pair.local != paths->active.local
		       ? WEFT_SIDE_DIALING
		       : WEFT_SIDE_NONE;
}

/*
 * Twice the time that a side link's reads should take. One stall, such as a stop of our process,
 * can make its rate tiny. So there is a limit, which only lasting delays raise.
 */
static uint64_t weft_upkeep_read_time(const struct weft_peer *peer, const struct weft_path *path)
{
	double rate = weft_rate_get(&path->rate, path->rate.noted_at);
	uint64_t tick = weft_paths_tick(peer);
	uint64_t most = WEFT_READ_PATIENCE * weft_max(tick, weft_flight_target(&path->flight));

	return rate > 0 ? (uint64_t)weft_min(2 * (double)path->reading / rate, (double)most) : tick;
}

/* When the reads of a side link are overdue, or it has been idle for long enough. */
static uint64_t weft_upkeep_side_due(const struct weft_peer *peer, const struct weft_path *path)
{
	uint64_t patience = weft_paths_tick(peer);

	if (!path->reading)
		return path->used_at + WEFT_SIDE_IDLE;
	/* Nothing shows a device's progress before the read is over. */
	if (path->link->transport->is_device)
		patience += weft_upkeep_read_time(peer, path);
	return path->moved_at + patience;
}

static void weft_upkeep_check_side(struct weft_peer *peer, struct weft_path *path)
{
	uint64_t now = peer->worker->now, received;

	if (!path->reading) {
		/* The peer may still be reading one of our transfers. */
		path->used_at = now;
		if (!weft_peer_has_ops(peer))
			weft_side_close(peer, path);
		return;
	}
	received = path->link->transport->ops->sample(path->link).received;
	if (received != path->received) {
		path->received = received;
		path->moved_at = now;
		path->doubted_at = 0;
	} else if (!path->doubted_at) {
		path->doubted_at = now;
	}
}

/* A side dial of the peer's that we are still accepting gets its tick too. */
static uint64_t weft_upkeep_last_chance(const struct weft_path *path)
{
	return path->state == WEFT_SIDE_ACCEPTING ? weft_max(path->cleared_at, path->since)
						  : path->cleared_at;
}

/*
 * A silent path has failed if the peer is not silent too: if it has answered on the main link, and
 * a tick later still not on this path.
 */
static void weft_upkeep_settle_doubt(struct weft_peer *peer, struct weft_path *path)
{
	uint64_t now = peer->worker->now;

	if (path->asked_at < path->doubted_at) {
		path->asked_at = now;
		path->cleared_at = 0;
		weft_connect_probe(peer);
	} else if (!path->cleared_at) {
		path->cleared_at = peer->conn.link_probes ? 0 : now;
	} else if (now - weft_upkeep_last_chance(path) < weft_paths_tick(peer)) {
		return;
	} else if (!path->link && path->misses < 2) {
		/*
		 * The dial may have run out of time while the peer was stopped, so try once more.
		 */
		path->doubted_at = 0;
	} else {
		weft_side_close(peer, path);
		weft_paths_fail(peer, weft_path_link_pair(peer, path));
		path->doubted_at = 0;
	}
}

/* Whether the path is known to reach the peer at present. */
static bool weft_upkeep_is_answering(const struct weft_peer *peer, const struct weft_path *path)
{
	uint64_t now = peer->worker->now;

	if (!path->good_since || path->doubted_at)
		return false;
	if (weft_pair_equal(weft_path_pair(peer, path), peer->hot->paths->active))
		return now - peer->conn.heard < weft_paths_tick(peer);
	return now - path->answered_at < WEFT_ANSWER_FRESH ||
	       (path->state == WEFT_SIDE_UP && path->target == path->partner);
}

/* On a far slower path, the frames that start and end each transfer would hold all the rails up. */
static void weft_upkeep_compare(struct weft_peer *peer, struct weft_path *path)
{
	struct weft_paths *paths = peer->hot->paths;
	double main = weft_rate_settled(&paths->rate), side = weft_rate_settled(&path->rate);

	if (!weft_upkeep_is_usable(path) || main == 0 || side == 0)
		return;
	if (side > WEFT_SLOW_RATIO * main)
		paths->paths[paths->active.local].slow = true;
	if (side > main / WEFT_SLOW_RATIO * 4)
		path->slow = false;
}

static void weft_upkeep_review_path(struct weft_peer *peer, struct weft_path *path)
{
	uint64_t now = peer->worker->now;
	enum weft_side_state wanted;

	if (path->state == WEFT_SIDE_UP && now >= weft_upkeep_side_due(peer, path))
		weft_upkeep_check_side(peer, path);
	if (path->doubted_at)
		weft_upkeep_settle_doubt(peer, path);
	if (path->failed && !weft_paths_is_banned(peer, weft_path_pair(peer, path)) &&
	    weft_upkeep_is_answering(peer, path) &&
	    now - path->good_since >= weft_path_probation(path) &&
	    (path->state != WEFT_SIDE_PROBING || now - path->since < weft_paths_tick(peer)))
		weft_path_recover(peer, path);
	weft_upkeep_compare(peer, path);
	wanted = weft_upkeep_wants(peer, path);
	if (wanted && now >= path->dial_at)
		weft_side_dial(peer, weft_path_pair(peer, path), wanted);
}

void weft_upkeep_review(struct weft_peer *peer)
{
	const struct weft_path *best = NULL;

	if (!weft_upkeep_applies(peer))
		return;
	weft_each_path (path, peer) {
		weft_upkeep_review_path(peer, path);
		if (!path->failed && weft_upkeep_is_better(peer, path) &&
		    weft_upkeep_is_answering(peer, path) &&
		    (!best || weft_paths_rank(peer, weft_path_pair(peer, path)) <
				      weft_paths_rank(peer, weft_path_pair(peer, best))))
			best = path;
	}
	if (!best)
		return;
	peer->hot->paths->active = weft_path_pair(peer, best);
	weft_park_begin(peer, true);
}

uint64_t weft_upkeep_due(const struct weft_peer *peer)
{
	uint64_t due = WEFT_NEVER, now = peer->worker->now;

	if (!weft_upkeep_applies(peer))
		return WEFT_NEVER;
	weft_each_path (path, peer) {
		/* While the peer is silent on the main link too, look ever more rarely. */
		if (path->doubted_at)
			due = weft_min(due, now + weft_max(weft_paths_tick(peer) / 4,
							   weft_min((now - path->doubted_at) / 8,
								    WEFT_SECOND)));
		else if (path->state == WEFT_SIDE_UP)
			due = weft_min(due, weft_upkeep_side_due(peer, path));
		else if (weft_upkeep_wants(peer, path))
			due = weft_min(due, path->dial_at);
	}
	return due;
}
