/*
 * All that an endpoint knows of one other: the connection, the stream of packets, and the
 * operations that depend on it. A peer is freed only by its timer, once nothing refers to it.
 */
#ifndef WEFT_PEER_H
#define WEFT_PEER_H

#include "flow/flight.h"
#include "peer/conn_fsm.h"
#include "peer/endpoint.h"
#include "peer/history.h"

/* While there is traffic, a peer's timer runs at this pace. */
#define WEFT_TIMER_SOON (2 * WEFT_MS)
/* What we learn by asking whether a peer is there serves all newcomers for this long. */
#define WEFT_CHALLENGE_LIFE (5 * WEFT_SECOND)

/* Where operations wait for their next step, most urgent first. */
enum weft_pending_queue {
	WEFT_PENDING_ANSWERS, /* short frames that a transfer is waiting for */
	WEFT_PENDING_READS,
	WEFT_PENDING_TX, /* the application's, not yet started, in order */
	WEFT_PENDING_DATA,
	WEFT_PENDING_QUEUES,
};

/*
 * In place of the peer's credit, until it has shown that it knows of the session. The dial that
 * we accepted may be one that it abandoned long ago, and work that had started would be lost.
 */
#define WEFT_CREDIT_UNHEARD UINT8_MAX

struct weft_stream {
	struct weft_packet *open;            /* takes frames; it will have next_sequence */
	struct weft_packet *oldest, *newest; /* unacknowledged */
	struct weft_packet *unsent;          /* the first of them not sent on this link */
	uint32_t acked, sent, next_sequence;
	uint32_t packet_size, window; /* agreed with the peer */
	uint32_t unasked;             /* packets since one asked for an acknowledgement */
	size_t unasked_bytes;
	size_t bytes; /* that the unacknowledged packets take */

	uint32_t expected;
	uint32_t told;        /* the last acknowledgement that we sent */
	uint32_t told_before; /* and that when ack_due was set */
	uint64_t ack_due;     /* or 0 */
	uint32_t resume_at;   /* bytes of the expected packet that have taken effect */
	uint8_t credit;       /* the peer's */
	uint8_t credit_told;  /* and ours, as it knows it */
	uint8_t cq_full;      /* the peer takes no remote CQ data for now */
	bool ack_now;
	bool probe_due;      /* a packet without frames must ask for an acknowledgement */
	bool said_goodbye;   /* on this link */
	bool hanging_up;     /* either side has said that it closes this link on purpose */
	bool settings_due;   /* our SETTINGS have yet to be written */
	bool keep_alive;     /* the peer has asked for it */
	uint64_t met_at;     /* on the system's clock: when we last took a hello in */
	uint64_t round_trip; /* from there to the peer's SETTINGS, before any queue; or 0 */
	uint64_t features;   /* that both sides have */
	struct weft_trailer_table trailers; /* the peer's */
};

enum weft_cork {
	WEFT_CORK_NONE,
	WEFT_CORK_BURST,
	WEFT_CORK_MORE,
};

struct weft_coalescer {
	enum weft_cork cork;
	unsigned frames;  /* of this burst */
	uint64_t epoch;   /* of the last send */
	uint64_t at;      /* when it left, or the hold began; on the system's clock */
	unsigned backoff; /* bursts that must end promptly before frames are held again */
	unsigned next_backoff;
	struct weft_list node;
};

/* The pace of long transfers on the present link. */
struct weft_bulk {
	struct weft_flight reads, data; /* of our RMA reads, and of our DATA frames */
	uint32_t read_before;           /* every read was posted before this packet was sent */
	uint32_t timed;                 /* the DATA packet whose acknowledgement is being timed */
	size_t timed_in_flight;         /* unacknowledged bytes when it was written */
	uint64_t timed_at;              /* on the system's clock; 0 if none is being timed */
	uint64_t check_at; /* when to check that reads let the peer's packets through */
	bool checking;     /* a probe has been sent for that */
};

/* The last look at the bytes of a silent link; see peer/liveness.h. */
struct weft_liveness {
	uint64_t sampled_at;
	struct weft_link_activity activity;
	bool asked; /* reads had stalled then; conn.probes stays set until a packet comes */
};

/* Who a peer is, and which addresses lead to it; see peer/identity.h and peer/alias.h. */
struct weft_naming {
	struct weft_list aliases;  /* the peers whose identity this one is */
	struct weft_list unplaced; /* in the port's list */
	uint64_t challenged_at;    /* when it was last asked whether it is still there, or 0 */
	bool has_address;          /* else it was made for a dial from an unexpected address */
	bool proven;               /* the route is known to lead to the endpoint */
	bool declared;             /* it is filed by its name, which is not its address */
	bool guessed;              /* an alias that no dial has confirmed */
	bool reported;             /* an alias that the application has been given as a source */
	bool deserted;   /* it was a guess until a goodbye, and nobody has answered since */
	bool renumber;   /* its next session needs an id that is newer than all others */
	bool probing;    /* the present dial only asks who is there */
	bool seeking;    /* such a dial is wanted */
	bool firewalled; /* what the address vector said, once a closing endpoint has let it go */
	struct weft_addr name; /* what the endpoint last met declares */
	uint32_t arrivals;     /* the port's count, when the address was last probed */
	uint64_t id;           /* the incarnation of that endpoint, or 0 */
	uint64_t answered_at;  /* when a dial without a session was last answered, or 0 */
	uint64_t met_at;       /* when its session began */
	uint64_t unlinked_at;  /* when it last said goodbye, or lost a link without one */
	uint64_t vacated_at;   /* that time of the last endpoint that its address was an alias of */
	const struct weft_av_entry *entry; /* of its address, or NULL */
	struct weft_list alias;            /* in the list of its own identity's aliases */
	struct weft_hash_node by_address, by_id, by_name;
};

/* What a peer has besides, if it was made for a dial from an unexpected address. */
struct weft_origin {
	struct weft_addr address; /* where that dial came from */
	struct weft_hash_node by_origin, by_last_name;
};

/* Those of fi_weft_counters that a peer with nothing but short messages needs. */
struct weft_common_counters {
	uint64_t eager_sent, eager_sent_bytes;
	uint64_t eager_received, eager_received_bytes;
	uint64_t frames_sent, packets_sent, acks_sent;
	uint64_t unexpected_depth, unexpected_bytes;
	uint32_t pending_ops, wire_ids;
	uint64_t dials, accepts;
};

/*
 * An endpoint may have 100,000 of these, so what few of them need is allocated on first use. What
 * a short message and the timer's visit after it touch comes first, to share cache lines.
 */
struct weft_peer {
	struct weft_endpoint *endpoint;
	struct weft_worker *worker;
	struct weft_transport *transport;
	struct weft_link *link;
	/* Whom messages come from, and who carries sends: itself, unless it is an alias or the
	 * mirror. */
	struct weft_peer *identity;
	fi_addr_t source; /* FI_ADDR_NOTAVAIL until it is found in the address vector */
	uint32_t refs;
	uint32_t eager_limit;
	uint32_t queued; /* operations not yet started */
	unsigned bulk_reads, bulk_writes;
	int shortage;              /* why the last pump found no memory */
	bool gap_due;              /* the next operation fails */
	bool timer_is_soon;        /* the timer is due within WEFT_TIMER_SOON */
	bool blocked;              /* the pump left work behind */
	bool retry;                /* and only the timer will bring it back */
	bool departed;             /* it said goodbye, and no successor has been seen */
	bool removed;              /* an address of it has been removed from the address vector */
	struct weft_list receives; /* posted ones that name it */
	struct weft_stream stream;
	struct weft_coalescer coalescer;
	struct weft_conn conn;
	struct weft_common_counters counters;
	struct weft_timer timer, far_timer;
	struct weft_list ready;
	struct weft_list ops;
	struct weft_list awaiting; /* their acknowledgement, in order */
	size_t reading;            /* bytes in the core's reads */
	uint64_t short_since;
	uint64_t hang_up_by; /* its address was removed, and its link is to be closed; or 0 */
	struct weft_naming naming;

	struct weft_list queues[WEFT_PENDING_QUEUES];
	struct weft_list withheld; /* sends that wait for credit */
	uint32_t withheld_count;
	uint32_t started; /* the application's operations under way */
	size_t copied;    /* bytes that queued operations have copied */
	size_t requested; /* memory that their answers may cost the peer */

	/* An offer is good for one session, and its sources for one link. */
	uint32_t sessions, links;
	int ended_by; /* the cause that ended the last session */
	uint32_t accepted_link;
	uint64_t gap;            /* the incarnation to which completed sends were abandoned */
	uint64_t addressee;      /* the incarnation whose queued work has outlived its session */
	uint64_t heard_at_close; /* conn.heard, when its endpoint began to close */

	struct weft_bulk *bulk;         /* NULL until this link carries a long transfer */
	struct weft_liveness *liveness; /* NULL until this link is silent with work pending */
	struct fi_weft_counters *rare_counters; /* NULL until one of the others counts */

	/* Under which the application knows it; without has_address, where it would listen. */
	struct weft_addr address;
	struct weft_addr route; /* the address to dial: its own, or one of its aliases' */
	struct weft_list member, throttled;
	struct weft_history history;
	struct weft_origin origin[]; /* one, unless it has an address or is the mirror */
};

/* origin is NULL but for a dial from an unexpected address. The caller files the peer. */
struct weft_peer *weft_peer_open(struct weft_endpoint *endpoint, const struct weft_addr *address,
				 const struct weft_addr *origin);
void weft_peer_free(struct weft_peer *peer);

/* Among thousands of peers, the one whose turn comes is seldom in the processor's cache. */
static inline void weft_peer_prefetch(const struct weft_peer *peer)
{
	for (size_t at = 0; at <= offsetof(struct weft_peer, naming.name); at += WEFT_CACHE_LINE)
		__builtin_prefetch((const char *)peer + at, 1);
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
	/* The newcomer for whom we asked has yet to dial again. */
	if (weft_peer_is_challenged(peer))
		return false;
	return !peer->refs && peer->conn.state == WEFT_CONN_IDLE && weft_list_empty(&peer->ops) &&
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

/* Both directions must take the same delay for normal, or one would crowd the other out. */
static inline void weft_peer_start_bulk(struct weft_peer *peer)
{
	if (!peer->bulk)
		return;
	peer->bulk->reads.round_trip = peer->stream.round_trip;
	peer->bulk->data.round_trip = peer->stream.round_trip;
}

bool weft_peer_make_bulk(struct weft_peer *peer);

/* The link must be up. False without memory, and the peer is then pumped again later. */
static inline bool weft_peer_has_bulk(struct weft_peer *peer)
{
	return peer->bulk || weft_peer_make_bulk(peer);
}

struct fi_weft_counters *weft_peer_make_rare_counters(struct weft_peer *peer);

/* Where to count all but the common counters. Without memory, only the endpoint's total does. */
static inline struct fi_weft_counters *weft_peer_rare_counters(struct weft_peer *peer)
{
	return peer->rare_counters ? peer->rare_counters : weft_peer_make_rare_counters(peer);
}

/* Has the peer pumped before the lock is released. */
static inline void weft_peer_ready(struct weft_peer *peer)
{
	if (weft_list_empty(&peer->ready))
		weft_list_append(&peer->worker->ready, &peer->ready);
}

/* Something has changed that work may have been waiting for. */
static inline void weft_peer_unblock(struct weft_peer *peer)
{
	if (weft_unlikely(peer->blocked))
		weft_peer_ready(peer);
}

/* Has the timer try again, for want of any event that would. Returns false. */
static inline bool weft_peer_defer(struct weft_peer *peer, int shortage)
{
	if (shortage)
		peer->shortage = shortage;
	peer->blocked = true;
	peer->retry = true;
	weft_peer_check_soon(peer);
	return false;
}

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

/* Whether nothing at all is before a new operation. Otherwise peer/tx_queue.c decides on it. */
static inline bool weft_peer_is_clear(const struct weft_peer *peer)
{
	return peer->conn.state == WEFT_CONN_UP &&
	       !(peer->queued | peer->bulk_reads | peer->bulk_writes | peer->gap_due |
		 peer->stream.settings_due);
}

#endif
