/*
 * A peer: all that an endpoint knows of one remote endpoint. This record holds the peer's identity,
 * the connection state, and what earlier sessions have left behind; the state that traffic needs is
 * in peer/hot.h. A peer is freed by its own timer once nothing refers to it, or when its endpoint
 * closes. The worker's lock must be held, here and throughout peer/.
 */
#ifndef WEFT_PEER_H
#define WEFT_PEER_H

#include "peer/conn_fsm.h"
#include "peer/endpoint.h"
#include "peer/fate.h"
#include "peer/history.h"
#include "peer/hot.h"

/* While there is traffic, a peer's timer fires at this interval. */
#define WEFT_TIMER_SOON (2 * WEFT_MS)
/*
 * A challenge asks whether a peer is still alive (see peer/newcomer.h). Its result is reused for
 * every newcomer for this long.
 */
#define WEFT_CHALLENGE_LIFE (5 * WEFT_SECOND)

/*
 * Which endpoint a peer stands for, and which addresses lead to it. The terms are explained in
 * peer/identity.h and peer/alias.h.
 */
struct weft_naming {
	struct weft_list aliases;  /* the peers that are aliases of this one */
	struct weft_list unplaced; /* node in endpoint->unplaced */
	uint64_t challenged_at;    /* when the latest challenge began, or 0 */
	bool has_address;          /* made for an address, not for a dial from an unexpected one */
	bool proven;               /* peer->route is known to lead to the remote endpoint */
	bool declared;             /* in endpoint->by_name, because its name is not its address */
	bool guessed;              /* an alias that no dial has confirmed */
	bool reported;             /* an alias that a completion has reported as its source */

	/*
	 * The address never answered, and was guessed to mean an endpoint that has since said
	 * goodbye. Failed dials to it therefore end the peer quickly, as refusals would.
	 */
	bool deserted;
	bool renumber;         /* the next session needs a fresh id; see weft_session_renumber */
	bool probing_address;  /* the present dial is an address probe */
	bool seeking;          /* an address probe is wanted: dial even without pending work */
	bool firewalled;       /* the route had FI_FIREWALL_ADDR when the endpoint began to close */
	struct weft_addr name; /* the name that the remote endpoint declared in its hello */
	/* A copy of endpoint->arrivals. When they differ, the address is worth probing again. */
	uint32_t arrivals;
	uint64_t incarnation; /* the remote endpoint's incarnation, or 0 if unknown */
	uint64_t answered_at; /* when a dial without a session was last answered, or 0 */
	uint64_t met_at;      /* when the latest session began */
	uint64_t unlinked_at; /* when the peer last said goodbye, or lost a link without one */
	/*
	 * When the endpoint that this alias meant was last linked. Only an endpoint that we met
	 * after that can be its successor; one that we knew before is somebody else.
	 */
	uint64_t vacated_at;
	const struct weft_av_entry *entry; /* the AV entry of peer->address, or NULL */
	struct weft_list alias;            /* node in the holder's aliases, if this is an alias */
	struct weft_hash_node by_address, by_incarnation, by_name; /* in the endpoint's tables */
};

/* The extra state of a peer without an address: one made for a dial from an unexpected address. */
struct weft_origin {
	struct weft_addr address; /* where that dial came from */
	bool is_rail; /* that is a further rail of the endpoint's, so it is dialed at its name */
	struct weft_hash_node by_origin, by_last_name; /* in the endpoint's tables */
};

/* The members of fi_weft_counters that a peer with only short messages needs. */
struct weft_common_counters {
	uint64_t eager_sent, eager_sent_bytes;
	uint64_t eager_received, eager_received_bytes;
	uint64_t frames_sent, packets_sent, acks_sent;
	uint64_t unexpected_bytes;
	uint32_t unexpected_depth, pending_ops;
	uint32_t dials, accepts;
};

/*
 * An endpoint may have 100,000 peers, so what few of them need is allocated on first use. The
 * members that a short message and the timer touch come first, to share cache lines.
 */
struct weft_peer {
	struct weft_endpoint *endpoint;
	struct weft_worker *worker;       /* the endpoint's */
	struct weft_transport *transport; /* its home; see transport/transport.h */
	struct weft_hot *hot;     /* never NULL: points to weft_cold while the peer is not hot */
	struct weft_peer *holder; /* the session's holder: this peer, unless it is an alias */
	fi_addr_t source;   /* source address for completions; FI_ADDR_NOTAVAIL until looked up */
	uint32_t refs;      /* held by the endpoint's slots, aliases and unexpected messages */
	bool timer_is_soon; /* the timer is due within WEFT_TIMER_SOON */
	bool removed;       /* one of its addresses has been removed from the AV at some time */
	/* A local link has failed in a way that may recur, so the next link is the network's. */
	bool avoids_local;
	bool saw_damage; /* its last link failed our check, which our next hello tells it */
	struct weft_list receives; /* posted receives directed at this address */
	struct weft_conn conn;
	struct weft_fate fate;
	struct weft_common_counters counters;
	struct weft_timer timer;     /* fires at the peer's next deadline */
	struct weft_timer far_timer; /* replaces timer for an idle peer's distant deadline */
	struct weft_naming naming;

	uint32_t link_epoch; /* counts closed links; an offer's keys are valid for one link only */
	struct weft_addr address; /* the application's address for it, or else its location */
	struct weft_addr route;   /* the address to dial: its own, or one of its aliases' */
	struct fi_weft_counters *rare_counters; /* the other counters; NULL until one is used */
	struct weft_dormant *dormant; /* the session, while a parked peer is not hot; or NULL */
	struct weft_list member;      /* node in endpoint->peers */
	struct weft_history history;
	struct weft_origin origin[]; /* one element, or none if naming.has_address */
};

/* The read-only hot part of every peer that is not hot: no link, no packets, no operations. */
extern const struct weft_hot weft_cold;

/*
 * Makes a peer, or returns NULL without memory. origin is NULL except for a dial from an unexpected
 * address.
 */
struct weft_peer *weft_peer_open(struct weft_endpoint *endpoint, const struct weft_addr *address,
				 const struct weft_addr *origin);
void weft_peer_free(struct weft_peer *peer);

static inline bool weft_peer_is_hot(const struct weft_peer *peer)
{
	return peer->hot != &weft_cold;
}

/* The transport of the peer's present link, which it must have. */
static inline struct weft_transport *weft_peer_carrier(const struct weft_peer *peer)
{
	return peer->hot->link->transport;
}

/* Whether the peer has a link, and that is through the worker's local transport. */
static inline bool weft_peer_is_local(const struct weft_peer *peer)
{
	return peer->hot->link && weft_peer_carrier(peer) == peer->worker->local;
}

/* The slow path of weft_peer_warm. */
bool weft_peer_attach_hot(struct weft_peer *peer);

/* Gives the peer a hot part, before it gets a link or an operation. False without memory. */
static inline bool weft_peer_warm(struct weft_peer *peer)
{
	return weft_likely(weft_peer_is_hot(peer)) || weft_peer_attach_hot(peer);
}

/*
 * Returns the hot part to its pool, unless it is in use; a parked peer becomes dormant. Only the
 * peer's timer and weft_peer_free call this, so other code may keep a pointer to the hot part for
 * the length of a call.
 */
void weft_peer_cool(struct weft_peer *peer);

/* With thousands of peers, the next one to be served is seldom in the processor's cache. */
static inline void weft_peer_prefetch(const struct weft_peer *peer)
{
	for (size_t at = 0; at <= offsetof(struct weft_peer, naming.name); at += WEFT_CACHE_LINE)
		__builtin_prefetch((const char *)peer + at, 1);
}

static inline void weft_peer_prefetch_hot(const struct weft_peer *peer)
{
	for (size_t at = 0; at < sizeof(*peer->hot); at += WEFT_CACHE_LINE)
		__builtin_prefetch((const char *)peer->hot + at, 1);
}

static inline bool weft_peer_has_ops(const struct weft_peer *peer)
{
	return !weft_list_empty(&peer->hot->ops);
}

static inline bool weft_peer_is_alias(const struct weft_peer *peer)
{
	return !weft_list_empty(&peer->naming.alias);
}

/* The address at which the peer is dialed, unless an alias offers a better one. */
static inline const struct weft_addr *weft_peer_own_route(const struct weft_peer *peer)
{
	return !peer->naming.has_address && peer->origin->is_rail ? &peer->naming.name
								  : &peer->address;
}

static inline bool weft_peer_is_challenged(const struct weft_peer *peer)
{
	return peer->naming.challenged_at &&
	       peer->worker->now - peer->naming.challenged_at < WEFT_CHALLENGE_LIFE;
}

/* Whether the peer's timer may free it. */
static inline bool weft_peer_is_unused(const struct weft_peer *peer)
{
	/* An address that was reported as a source must keep its meaning for the session. */
	if (peer->naming.reported && peer->holder->conn.remote)
		return false;
	/* Keep the result of a challenge until the newcomer has dialed again. */
	if (weft_peer_is_challenged(peer))
		return false;
	return !peer->refs && peer->conn.state == WEFT_CONN_IDLE && !weft_peer_has_ops(peer) &&
	       weft_list_empty(&peer->receives) && !peer->naming.seeking;
}

/* The slow path of weft_peer_check_soon. */
void weft_peer_advance_timer(struct weft_peer *peer);

/* Makes the peer's timer fire within WEFT_TIMER_SOON. */
static inline void weft_peer_check_soon(struct weft_peer *peer)
{
	if (weft_unlikely(!peer->timer_is_soon))
		weft_peer_advance_timer(peer);
}

static inline struct weft_peer *weft_peer_get(struct weft_peer *peer)
{
	peer->refs++;
	return peer;
}

static inline void weft_peer_put(struct weft_peer *peer)
{
	if (weft_unlikely(--peer->refs == 0))
		weft_peer_check_soon(peer);
}

/* The slow path of weft_peer_rare_counters. */
struct fi_weft_counters *weft_peer_make_rare_counters(struct weft_peer *peer);

/* Where to count all but the common counters. Without memory, returns the endpoint's total. */
static inline struct fi_weft_counters *weft_peer_rare_counters(struct weft_peer *peer)
{
	return peer->rare_counters ? peer->rare_counters : weft_peer_make_rare_counters(peer);
}

/* Schedules the peer's pending queues to run before the lock is released. The peer must be hot. */
static inline void weft_peer_ready(struct weft_peer *peer)
{
	weft_assert(weft_peer_is_hot(peer));
	if (!weft_list_empty(&peer->hot->ready))
		return;
	weft_list_append(&peer->worker->ready, &peer->hot->ready);
	peer->worker->runtime.deferred |= WEFT_DEFERRED_READY;
}

/* Records what the peer's work is waiting for. blockers is a set of enum weft_blocker. */
static inline void weft_peer_block(struct weft_peer *peer, unsigned blockers)
{
	peer->hot->blockers |= (uint8_t)blockers;
	if (blockers & (WEFT_AWAITS_MEMORY | WEFT_AWAITS_TIMER))
		weft_peer_check_soon(peer);
}

/*
 * Schedules the pending queues if their work waits for any of events, a set of enum weft_blocker.
 */
static inline void weft_peer_wake(struct weft_peer *peer, unsigned events)
{
	if (weft_unlikely(peer->hot->blockers & events))
		weft_peer_ready(peer);
}

/*
 * Returns the blocker for a step whose allocation has failed. If the shortage lasts, the peer is
 * given up with this cause.
 */
static inline enum weft_blocker weft_peer_lacks_memory(struct weft_peer *peer, int cause)
{
	peer->hot->shortage = cause;
	return WEFT_AWAITS_MEMORY;
}

/* The flow control state for long transfers on the established link. NULL without memory. */
struct weft_bulk *weft_peer_bulk(struct weft_peer *peer);
/* Copies the session's round-trip time into hot->bulk, if that exists. */
void weft_peer_seed_bulk(struct weft_peer *peer);

/*
 * In peer/alias.c: finds the address vector's entry for a completion's source, or NULL, and sets
 * holder->source. It may guess an alias, which then lasts for the session.
 */
const struct weft_av_entry *weft_alias_identify(struct weft_peer *holder);

/* The source address to report in the peer's completions, or FI_ADDR_NOTAVAIL. */
static inline fi_addr_t weft_peer_source(const struct weft_peer *peer)
{
	if (!peer->endpoint->names_sources)
		return FI_ADDR_NOTAVAIL;
	if (weft_unlikely(peer->holder->source == FI_ADDR_NOTAVAIL))
		weft_alias_identify(peer->holder);
	return peer->holder->source;
}

/*
 * Whether FI_SOURCE_ERR turns the peer's completions into errors, because it is not in the address
 * vector. An entry that only lacks a user id still counts as present.
 */
static inline bool weft_peer_is_stranger(const struct weft_peer *peer)
{
	return weft_unlikely(peer->endpoint->names_strangers) &&
	       peer->holder->source == FI_ADDR_NOTAVAIL && !weft_alias_identify(peer->holder);
}

/* Writes a completion with the peer as its source into a reserved entry of the receive CQ. */
void weft_peer_announce(const struct weft_peer *peer, const struct fi_cq_tagged_entry *entry);

/*
 * Whether a new message may bypass the pending queue. If not, peer/tx_queue.c decides when it
 * starts.
 */
static inline bool weft_peer_is_clear(const struct weft_peer *peer)
{
	const struct weft_hot *hot = peer->hot;

	return weft_likely(peer->conn.state == WEFT_CONN_UP) &&
	       weft_likely(!(hot->load.queued | hot->load.bulk_reads | hot->load.bulk_writes)) &&
	       weft_likely(!(peer->fate.gap_due | hot->terms.settings_due)) &&
	       weft_likely(hot->stream.peer_credit == WEFT_CREDIT_OPEN);
}

#endif
