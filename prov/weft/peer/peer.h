/*
 * All that an endpoint knows of one other. This is the cold record: who the peer is, the state of
 * the connection, and what earlier sessions have left. What traffic needs is in peer/hot.h. A peer
 * is freed by its own timer once nothing refers to it, or when its endpoint closes.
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
/* What we learn by asking whether a peer is there serves all newcomers for this long. */
#define WEFT_CHALLENGE_LIFE (5 * WEFT_SECOND)

/* Who a peer is, and which addresses lead to it; see peer/identity.h and peer/alias.h. */
struct weft_naming {
	struct weft_list aliases;  /* the peers whose identity this one is */
	struct weft_list unplaced; /* in the endpoint's list of that name */
	uint64_t challenged_at;    /* when we last asked whether it is still there, or 0 */
	bool has_address; /* it was made for an address, not for a dial from an unexpected one */
	bool proven;      /* its route is known to lead to its endpoint */
	bool declared;    /* it is in the endpoint's by_name, since its name is not its address */
	bool guessed;     /* it is an alias that no dial has confirmed */
	bool reported;    /* it is an alias that the application has been given as a source */
	bool deserted;   /* it was a guessed alias until a goodbye, and nobody has answered since */
	bool renumber;   /* its next session needs an id that is newer than all of the endpoint's */
	bool probing;    /* the present dial only asks who is at the address */
	bool seeking;    /* such a dial is wanted */
	bool firewalled; /* its address had FI_FIREWALL_ADDR when its endpoint began to close */
	struct weft_addr name; /* that the endpoint which it last met declares as its own */
	uint32_t arrivals; /* the endpoint's count of that name, when we last asked who is there */
	uint64_t id;       /* the incarnation of the endpoint that it last met, or 0 */
	uint64_t answered_at; /* when a dial without a session was last answered, or 0 */
	uint64_t met_at;      /* when its session began */
	uint64_t unlinked_at; /* when it last said goodbye, or lost a link without one */
	uint64_t vacated_at;  /* the unlinked_at of the last peer whose alias it was */
	const struct weft_av_entry *entry; /* of its address in the address vector, or NULL */
	struct weft_list alias;            /* in its identity's list of aliases */
	struct weft_hash_node by_address, by_id, by_name; /* in the endpoint's tables */
};

/* What a peer has besides, if it was made for a dial from an unexpected address. */
struct weft_origin {
	struct weft_addr address;                      /* where that dial came from */
	struct weft_hash_node by_origin, by_last_name; /* in the endpoint's tables */
};

/* Those of fi_weft_counters that a peer with nothing but short messages needs. */
struct weft_common_counters {
	uint64_t eager_sent, eager_sent_bytes;
	uint64_t eager_received, eager_received_bytes;
	uint64_t frames_sent, packets_sent, acks_sent;
	uint64_t unexpected_bytes;
	uint32_t unexpected_depth, pending_ops;
	uint32_t dials, accepts;
};

/*
 * An endpoint may have 100,000 of these, so what few of them need is allocated on first use. What a
 * short message and the timer touch comes first, to share cache lines.
 */
struct weft_peer {
	struct weft_endpoint *endpoint;
	struct weft_worker *worker;       /* the endpoint's */
	struct weft_transport *transport; /* that makes its links */
	struct weft_hot *hot; /* never NULL: without a part of its own, it points to weft_cold */
	struct weft_peer
		*identity;  /* the peer that holds its session: itself, unless it is an alias */
	fi_addr_t source;   /* what completions call it; FI_ADDR_NOTAVAIL until that is looked up */
	uint32_t refs;      /* from the endpoint's slots, from aliases, and from stored messages */
	bool timer_is_soon; /* the timer is due within WEFT_TIMER_SOON */
	bool removed;       /* an address of it has been removed from the address vector */
	struct weft_list receives; /* posted ones that name its address */
	struct weft_conn conn;
	struct weft_fate fate;
	struct weft_common_counters counters;
	struct weft_timer timer;     /* its next deadline */
	struct weft_timer far_timer; /* instead, if it is idle and that is far off */
	struct weft_naming naming;

	uint32_t links; /* established ones that have been closed; an offer's keys are good for one
			   link */
	struct weft_addr
		address; /* by which the application knows it, or else where it would listen */
	struct weft_addr route; /* the address to dial: its own, or one of its aliases' */
	struct fi_weft_counters *rare_counters; /* NULL until a counter that is not common counts */
	struct weft_list member;                /* in the endpoint's list of peers */
	struct weft_history history;
	struct weft_origin origin[]; /* one, unless it has an address */
};

/* The hot part of every peer that has none: no link, no packets, no operations. It is read-only. */
extern const struct weft_hot weft_cold;

/* origin is NULL except for a dial from an unexpected address. Returns NULL without memory. */
struct weft_peer *weft_peer_open(struct weft_endpoint *endpoint, const struct weft_addr *address,
				 const struct weft_addr *origin);
void weft_peer_free(struct weft_peer *peer);

static inline bool weft_peer_is_hot(const struct weft_peer *peer)
{
	return peer->hot != &weft_cold;
}

bool weft_peer_attach_hot(struct weft_peer *peer);

/* Gives the peer a hot part, before it gets a link or an operation. False without memory. */
static inline bool weft_peer_warm(struct weft_peer *peer)
{
	return weft_likely(weft_peer_is_hot(peer)) || weft_peer_attach_hot(peer);
}

/* Gives the hot part back if it is not in use. Only the timer calls it, so no caller holds on to
 * it. */
void weft_peer_cool(struct weft_peer *peer);

/* Among thousands of peers, the one whose turn comes is seldom in the processor's cache. */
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

static inline bool weft_peer_is_challenged(const struct weft_peer *peer)
{
	return peer->naming.challenged_at &&
	       peer->worker->now - peer->naming.challenged_at < WEFT_CHALLENGE_LIFE;
}

static inline bool weft_peer_is_unused(const struct weft_peer *peer)
{
	/* An address that was given out as a source leads to that peer for as long as it lives. */
	if (peer->naming.reported && peer->identity->conn.remote)
		return false;
	/* We asked about it on behalf of a newcomer, which has yet to dial again. */
	if (weft_peer_is_challenged(peer))
		return false;
	return !peer->refs && peer->conn.state == WEFT_CONN_IDLE && !weft_peer_has_ops(peer) &&
	       weft_list_empty(&peer->receives) && !peer->naming.seeking;
}

void weft_peer_advance_timer(struct weft_peer *peer);

/* Makes sure that the timer looks at the peer soon. */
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

struct fi_weft_counters *weft_peer_make_rare_counters(struct weft_peer *peer);

/* Where to count all but the common counters. Without memory, only the endpoint's total does. */
static inline struct fi_weft_counters *weft_peer_rare_counters(struct weft_peer *peer)
{
	return peer->rare_counters ? peer->rare_counters : weft_peer_make_rare_counters(peer);
}

/* Has the peer's queues run before the lock is released. It must be hot. */
static inline void weft_peer_ready(struct weft_peer *peer)
{
	weft_assert(weft_peer_is_hot(peer));
	if (weft_list_empty(&peer->hot->ready))
		weft_list_append(&peer->worker->ready, &peer->hot->ready);
}

/* Notes what some of the peer's work waits for. blockers is a set of enum weft_blocker. */
static inline void weft_peer_block(struct weft_peer *peer, unsigned blockers)
{
	peer->hot->blockers |= (uint8_t)blockers;
	if (blockers & (WEFT_AWAITS_MEMORY | WEFT_AWAITS_TIMER))
		weft_peer_check_soon(peer);
}

/* These events have happened. The peer's queues are run if its work waits for one of them. */
static inline void weft_peer_wake(struct weft_peer *peer, unsigned events)
{
	if (weft_unlikely(peer->hot->blockers & events))
		weft_peer_ready(peer);
}

/* For a step whose allocation has failed. If that lasts, the peer is given up for this cause. */
static inline enum weft_blocker weft_peer_lacks_memory(struct weft_peer *peer, int cause)
{
	peer->hot->shortage = cause;
	return WEFT_AWAITS_MEMORY;
}

/* The pace of long transfers on the link, which must be up. NULL without memory. */
struct weft_bulk *weft_peer_bulk(struct weft_peer *peer);
/* Tells that pace the session's round trip, if there is one. */
void weft_peer_seed_bulk(struct weft_peer *peer);

/* Looks for the peer in the address vector, under any address that leads to it. May be NULL. */
const struct weft_av_entry *weft_peer_identify(struct weft_peer *peer);

/* What completions call the peer, or FI_ADDR_NOTAVAIL. */
static inline fi_addr_t weft_peer_source(const struct weft_peer *peer)
{
	if (!peer->endpoint->names_sources)
		return FI_ADDR_NOTAVAIL;
	if (weft_unlikely(peer->identity->source == FI_ADDR_NOTAVAIL))
		weft_peer_identify(peer->identity);
	return peer->identity->source;
}

/* Whether FI_SOURCE_ERR makes its completions errors. One that only lacks a user id is known. */
static inline bool weft_peer_is_stranger(const struct weft_peer *peer)
{
	return weft_unlikely(peer->endpoint->names_strangers) &&
	       peer->identity->source == FI_ADDR_NOTAVAIL && !weft_peer_identify(peer->identity);
}

/* Writes what the peer has sent into a reserved entry of the receive queue. */
void weft_peer_announce(const struct weft_peer *peer, const struct fi_cq_tagged_entry *entry);

/* Whether a new message may skip the queue. Otherwise peer/tx_queue.c decides when it starts. */
static inline bool weft_peer_is_clear(const struct weft_peer *peer)
{
	const struct weft_hot *hot = peer->hot;

	return peer->conn.state == WEFT_CONN_UP &&
	       !(hot->load.queued | hot->load.bulk_reads | hot->load.bulk_writes) &&
	       !(peer->fate.gap_due | hot->terms.settings_due | hot->stream.peer_credit);
}

#endif
