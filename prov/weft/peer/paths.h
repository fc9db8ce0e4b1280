/*
 * The paths to a peer, where either side has several rails. One is *active*: the main link, which
 * carries the stream, is on it or is dialed there. This module keeps what is known of each path.
 * peer/failover.h decides which to use, and peer/side.h makes the links on the others.
 *
 * Each of our rails has a record, which is about the path to its partner (see peer/pairing.h).
 * Paths between rails that are not partners are a last resort, and have no history.
 */
#ifndef WEFT_PATHS_H
#define WEFT_PATHS_H

#include "flow/share.h"
#include "peer/pairing.h"
#include "peer/peer.h"

/* The main link's number in a table of chunks. A side link has that of its rail. */
#define WEFT_MAIN_LINK WEFT_RAILS_MAX

/* What a rail's extra link is. */
enum weft_side_state {
	WEFT_SIDE_NONE,
	WEFT_SIDE_PROBING, /* a path probe: a dial that the peer will reject, saying who it is */
	WEFT_SIDE_DIALING,
	WEFT_SIDE_ACCEPTING,
	WEFT_SIDE_UP,
};

/* Times are on the worker's clock, and 0 for never. */
struct weft_path {
	/* Its health. */
	uint8_t partner;  /* the peer's rail that goes with this one, or WEFT_NO_RAIL */
	bool failed;      /* it is avoided until it has answered for a while */
	bool slow;        /* it carries so much less than another that the stream avoids it */
	uint8_t relapses; /* how often it has failed again soon after it came back */
	uint8_t misses;   /* dials in a row that had no answer */
	uint8_t turn;     /* counts its probes in searches, which take the peer's rails in turn */
	uint16_t proven;  /* a bit for each of the peer's rails that has answered in this session */
	uint16_t answered;   /* and for each that has answered in the present search */
	uint16_t fruitless;  /* and for each that was fled from since the peer last made progress */
	uint64_t changed_at; /* when it last failed, or came back */
	uint64_t good_since; /* the first of an unbroken run of answers */
	uint64_t answered_at; /* the latest of them */
	uint64_t doubted_at;  /* since when it has been silent, perhaps only because the peer is */
	uint64_t asked_at;    /* when the main link was probed to find that out */
	uint64_t cleared_at;  /* when the peer answered there */
	uint64_t probe_time;  /* the shortest time in which a probe was answered */
	uint64_t dial_at;     /* the earliest time for its next dial */

	/* Its checksum mismatches; see weft_paths_strike. These are of all this rail's paths. */
	uint8_t strikes;    /* in a row, with no long time between two */
	uint8_t bans;       /* how often that row has led to a ban */
	uint16_t banned;    /* a bit for each of the peer's rails to which the ban applies */
	uint64_t struck_at; /* the latest mismatch */
	uint64_t banned_until;

	/* Its extra link. */
	struct weft_link *link;
	enum weft_side_state state : 8;
	enum weft_slot slot : 8; /* what the link holds of the budget */
	uint8_t target;          /* the peer's rail at its other end */
	uint64_t since;          /* when the state began */
	uint64_t used_at;        /* when a transfer last used it, in either direction */
	uint64_t moved_at;       /* when its reads were last seen to make progress */
	uint64_t received;       /* its byte count at that time, if that was from a sample */
	size_t reading;          /* bytes in its reads */
	struct weft_flight flight;
	struct weft_rate rate;
};

/* The state of peer/failover.c. */
struct weft_search {
	uint64_t began_at;    /* when the other paths were first probed; 0 if all is well */
	uint64_t latest_at;   /* the same, but it outlasts the search */
	uint64_t switch_at;   /* when to leave for a path that has answered; or 0 */
	uint64_t fled_at;     /* when a path was last marked as fruitless */
	uint64_t checked_at;  /* when the silent main link was last looked at */
	uint64_t switched_at; /* when the active path was last left for another */
	struct weft_link_activity activity; /* what was seen at checked_at */
	uint8_t checks;                     /* how often it has been looked at in this silence */
	uint8_t escapes;    /* how often a banned path has been left since its ban began */
	uint64_t escape_at; /* the earliest time to do that again */
	uint8_t switches;   /* switches since the peer last made progress */
	uint8_t probed;     /* the rail that had the latest turn to probe */
	bool is_repeat;     /* the peer has made no progress since an earlier search */
	bool stalled;       /* the link is up, but its bytes do not get through */
	bool unreached;     /* the latest dial on the active path had no answer */
	bool unsure;        /* but the path may be sound: a host is busy, or short of something */
	bool starved;       /* the budget had no slot for a probe */
};

struct weft_paths {
	struct weft_pair active;
	struct weft_pair last; /* the path that was in use before the present dial or accept */
	bool has_last;
	bool fled;     /* last was left because it had failed, and not on purpose or on suspicion */
	bool accepted; /* the peer chose the active path, by a dial that came from origin */
	struct weft_addr origin;
	uint32_t struck_link;  /* peer->link_epoch after the last main link that had a strike */
	uint8_t side_epoch;    /* counts the side links that have come up */
	uint64_t wanted_at;    /* when a transfer that is worth striping was last being read */
	struct weft_rate rate; /* of the main link's reads */
	/* The time that it takes to get keys, and the request that is being timed. */
	uint64_t rekey_time, rekey_began, rekey_id;
	struct weft_search search;
	size_t remote_count;
	struct weft_rail_addr remotes[WEFT_RAILS_MAX]; /* the first stands for peer->route */
	struct weft_path paths[];                      /* one for each rail of the endpoint */
};

#define weft_each_path(path, peer)                               \
	for (struct weft_path *path = (peer)->hot->paths->paths; \
	     (path) < (peer)->hot->paths->paths + (peer)->endpoint->rail_count; (path)++)

static inline uint8_t weft_path_rail(const struct weft_peer *peer, const struct weft_path *path)
{
	return (uint8_t)(path - peer->hot->paths->paths);
}

/* The path's rail with its partner. */
static inline struct weft_pair weft_path_pair(const struct weft_peer *peer,
					      const struct weft_path *path)
{
	return (struct weft_pair){ weft_path_rail(peer, path), path->partner };
}

/* The path's rail with the one at the other end of its extra link. */
static inline struct weft_pair weft_path_link_pair(const struct weft_peer *peer,
						   const struct weft_path *path)
{
	return (struct weft_pair){ weft_path_rail(peer, path), path->target };
}

/*
 * Call it before a dial or an accept. Sets hot->paths if there is more than one path, as far as is
 * known. Without memory there is just one.
 */
void weft_paths_open(struct weft_peer *peer);
/* Closes the extra links, and frees hot->paths. Harmless without it. */
void weft_paths_close(struct weft_peer *peer);
/* Takes the rails of the peer's SETTINGS. */
void weft_paths_learn(struct weft_peer *peer, const struct weft_settings *settings);

/* The unit of all waits for a path: about two round trips, within bounds. */
uint64_t weft_paths_tick(const struct weft_peer *peer);
/* Whether the two rails could reach each other at all. */
bool weft_paths_fits(const struct weft_peer *peer, struct weft_pair pair);
bool weft_paths_is_standby(const struct weft_peer *peer, struct weft_pair pair);
/*
 * Lower is better: banned ones last of all, regular before standby, partners before others, slow
 * ones last, and then in the order of our rails. In need, one that has failed lately goes behind
 * the others of its kind.
 */
unsigned weft_paths_rank(const struct weft_peer *peer, struct weft_pair pair);
unsigned weft_paths_rank_in_need(const struct weft_peer *peer, struct weft_pair pair);
const struct weft_addr *weft_paths_address(const struct weft_peer *peer, struct weft_pair pair);
/* The peer's rail from which a dial to this rail of ours has come. origin may be NULL. */
uint8_t weft_paths_find_remote(const struct weft_peer *peer, uint8_t rail,
			       const struct weft_addr *origin);

/* Whether the main link is dialed elsewhere than from our name to the peer's address. */
static inline bool weft_paths_is_detour(const struct weft_peer *peer)
{
	const struct weft_paths *paths = peer->hot->paths;

	return paths && (paths->active.local || paths->active.remote);
}

/*
 * Whether an answer on another path than that is from the peer. Private networks repeat their
 * addresses, so a rail's address may lead anywhere.
 */
bool weft_paths_is_from_peer(const struct weft_peer *peer, struct weft_pair pair,
			     const struct weft_hello *answer);
/*
 * Whether a dial has failed because its socket was closed in the handshake. It has then reached a
 * host, which may be short of something, so the path is not to blame.
 */
bool weft_paths_was_hung_up_on(const struct weft_peer *peer, struct weft_pair pair, int cause);
/* A dial for the main link is being accepted: its path becomes the active one. */
void weft_paths_take_dial(struct weft_peer *peer, const struct weft_connreq *connreq,
			  const struct weft_hello *hello);
/* Closes the extra links, and forgets all suspicion. */
void weft_paths_end_search(struct weft_peer *peer);
/* The main link is established. If that is a fail-over, it is counted and the user is told. */
void weft_paths_take_link(struct weft_peer *peer);

/* The peer has answered on a path. */
void weft_paths_note_answer(struct weft_peer *peer, struct weft_pair pair);
/* The path does not reach the peer, though the active one does. */
void weft_paths_fail(struct weft_peer *peer, struct weft_pair pair);
/*
 * Data has come damaged over a path. After a few such strikes the path is *banned* for a time: it
 * counts as failed, however well it answers probes, and is used only if no other works.
 */
void weft_paths_strike(struct weft_peer *peer, struct weft_pair pair);
bool weft_paths_is_banned(const struct weft_peer *peer, struct weft_pair pair);
/* For how long a failed path must answer before it is used again. It doubles with each relapse. */
uint64_t weft_path_probation(const struct weft_path *path);
void weft_path_recover(struct weft_peer *peer, struct weft_path *path);

#endif
