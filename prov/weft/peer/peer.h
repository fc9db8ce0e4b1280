/*
 * All that an endpoint knows of one other: the connection, the stream of packets, and the
 * operations that depend on it. A peer is freed only by its timer, once nothing refers to it.
 */
#ifndef WEFT_PEER_H
#define WEFT_PEER_H

#include "link/link.h"
#include "peer/conn.h"
#include "peer/history.h"
#include "peer/port.h"

/* While there is traffic, a peer's timer runs at this pace. */
#define WEFT_TIMER_SOON (2 * WEFT_MS)

/* Where operations wait for their next step, most urgent first. */
enum weft_lane {
	WEFT_LANE_ANSWERS, /* short frames that a transfer is waiting for */
	WEFT_LANE_READS,
	WEFT_LANE_QUEUE, /* the application's, not yet started, in order */
	WEFT_LANE_DATA,
	WEFT_LANES,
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
	bool ack_now;
	bool said_goodbye; /* on this link */
};

enum weft_hold {
	WEFT_HOLD_NONE,
	WEFT_HOLD_BURST,
	WEFT_HOLD_MORE,
};

struct weft_pace {
	enum weft_hold hold;
	unsigned frames; /* of this burst */
	uint64_t epoch;  /* of the last send */
	uint64_t at;     /* when it left, or the hold began; on the system's clock */
	unsigned doubt;  /* bursts that must end promptly before frames are held again */
	unsigned penalty;
	struct weft_list node;
};

struct weft_peer {
	struct weft_port *port;
	struct weft_hub *hub;
	struct weft_link *link;
	struct weft_peer *identity; /* whom messages come from: itself, unless it is the mirror */
	fi_addr_t source;           /* FI_ADDR_NOTAVAIL until it is found in the address vector */
	size_t refs;
	size_t eager_limit;
	size_t queued; /* operations not yet started */
	unsigned bulk_reads, bulk_writes;
	bool gap_due;       /* the next operation fails */
	bool timer_is_soon; /* the timer is due within WEFT_TIMER_SOON */
	bool blocked;       /* the pump left work behind */
	bool retry;         /* and only the timer will bring it back */
	bool departed;      /* it said goodbye, and no successor has been seen */
	struct weft_stream stream;
	struct weft_pace pace;
	struct weft_conn conn;
	struct fi_weft_counters counters;

	struct weft_list ops;
	struct weft_list lanes[WEFT_LANES];
	struct weft_list awaiting; /* their acknowledgement, in order */
	struct weft_list withheld; /* sends that wait for credit */
	size_t withheld_count;
	size_t copied;    /* bytes that queued operations have copied */
	size_t started;   /* the application's operations under way */
	size_t requested; /* memory that their answers may cost the peer */
	size_t reading;   /* bytes in the core's reads */
	int shortage;     /* why the last pump found no memory */
	uint64_t short_since;

	/* An offer is good for one session, and its sources for one link. */
	uint32_t sessions, links;
	int ended_by;       /* the cause that ended the last session */
	uint64_t gap;       /* the incarnation to which completed sends were abandoned */
	uint64_t addressee; /* the incarnation whose queued work has outlived its session */
	uint32_t accepted_link;

	struct weft_addr name;
	struct weft_addr route; /* the address to dial */
	struct weft_hash_node by_name;
	struct weft_list member, ready, throttled;
	struct weft_timer timer;
	struct weft_history history;
};

struct weft_peer *weft_peer_open(struct weft_port *port, const struct weft_addr *name);
void weft_peer_free(struct weft_peer *peer);

static inline bool weft_peer_is_unused(const struct weft_peer *peer)
{
	return !peer->refs && peer->conn.state == WEFT_CONN_IDLE && weft_list_empty(&peer->ops);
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

/* Has the peer pumped before the lock is released. */
static inline void weft_peer_ready(struct weft_peer *peer)
{
	if (weft_list_empty(&peer->ready))
		weft_list_append(&peer->hub->ready, &peer->ready);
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

/* What completions call the peer, or FI_ADDR_NOTAVAIL. */
static inline fi_addr_t weft_peer_source(const struct weft_peer *peer)
{
	fi_addr_t source = peer->identity->source;

	if (!peer->port->names_sources)
		return FI_ADDR_NOTAVAIL;
	return weft_likely(source != FI_ADDR_NOTAVAIL) ? source
						       : weft_port_identify(peer->identity);
}

/* Whether FI_SOURCE_ERR makes its completions errors. One that only lacks a user id is known. */
static inline bool weft_peer_is_stranger(const struct weft_peer *peer)
{
	return weft_unlikely(peer->port->names_strangers) &&
	       peer->identity->source == FI_ADDR_NOTAVAIL &&
	       !weft_av_find(peer->port->av, &peer->identity->name);
}

/* Writes what the peer has sent into a reserved entry of the receive queue. */
void weft_peer_announce(const struct weft_peer *peer, const struct fi_cq_tagged_entry *entry);

/* Whether nothing at all is before a new operation. Otherwise peer/queue.c decides on it. */
static inline bool weft_peer_is_clear(const struct weft_peer *peer)
{
	return peer->conn.state == WEFT_CONN_UP &&
	       !(peer->queued | peer->bulk_reads | peer->bulk_writes | peer->gap_due);
}

#endif
