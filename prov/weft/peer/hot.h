/*
 * The hot part of a peer: what it needs only while it has a link, a session or operations. It comes
 * from the worker's pool, and the peer's timer gives it back. See peer/peer.h for the rest.
 */
#ifndef WEFT_HOT_H
#define WEFT_HOT_H

#include "flow/flight.h"
#include "flow/stream.h"
#include "transport/transport.h"

/* What a step that cannot go on waits for. Each event wakes a peer only if something awaits it. */
enum weft_blocker {
	WEFT_NOT_BLOCKED = 0,
	WEFT_AWAITS_ACK = 1 << 0,          /* too many packets or bytes are unacknowledged */
	WEFT_AWAITS_LINK = 1 << 1,         /* the link has no room */
	WEFT_AWAITS_READ = 1 << 2,         /* enough RMA reads are in flight */
	WEFT_AWAITS_OP = 1 << 3,           /* an earlier operation must end first */
	WEFT_AWAITS_CREDIT = 1 << 4,       /* the peer must say that it takes more */
	WEFT_AWAITS_REGISTRATION = 1 << 5, /* a job is registering the operation's memory */
	WEFT_AWAITS_MEMORY = 1 << 6,       /* an allocation has failed; the timer tries again too */
	WEFT_AWAITS_TIMER = 1 << 7,        /* no event will tell when it can go on */
	WEFT_AWAITS_ANYTHING = (1 << 8) - 1,
};

/* Where operations wait for their next step, most urgent first. */
enum weft_pending_queue {
	WEFT_PENDING_ANSWERS, /* short frames that a transfer is waiting for */
	WEFT_PENDING_READS,   /* transfers with chunks to read */
	WEFT_PENDING_TX,      /* the application's operations that have not started, in order */
	WEFT_PENDING_DATA,    /* transfers with DATA frames to send */
	WEFT_PENDING_QUEUES,
};

/* What the two sides have agreed on for the session, in their hellos and SETTINGS. */
struct weft_terms {
	uint32_t eager_limit; /* the longest message that is sent whole */
	uint16_t features;    /* the WEFT_FEATURE_* bits that both sides have */
	bool settings_due; /* our SETTINGS have yet to be written, and no operation starts before */
	bool keep_alive;   /* the peer has asked us to keep the link up */
	uint64_t met_at;   /* when we last took in a hello, on the system's clock */
	uint64_t round_trip;                /* from then until the peer's SETTINGS came; or 0 */
	struct weft_trailer_table trailers; /* the peer's */
};

/* Totals over the application's operations to one peer, which decide whether another may start. */
struct weft_tx_load {
	uint32_t queued; /* operations that have not started */
	uint32_t bulk_reads,
		bulk_writes; /* long transfers under way, which later frames can overtake */
	uint32_t withheld;   /* of the queued, sends that wait for credit */
	uint32_t started;    /* operations under way */
	uint32_t requested;  /* bytes that the peer may have to keep in order to answer those */
	size_t copied;       /* bytes that the queued have copied from the application */
};

enum weft_cork {
	WEFT_CORK_NONE,
	WEFT_CORK_BURST, /* frames come back to back */
	WEFT_CORK_MORE,  /* the application has passed FI_MORE */
};

/* See peer/coalesce.h. */
struct weft_coalescer {
	uint8_t cork;          /* enum weft_cork: why frames are being kept in the open packet */
	uint16_t backoff;      /* bursts that progress must follow promptly before we cork again */
	uint16_t next_backoff; /* what backoff becomes after a cork that lasted too long */
	uint16_t frames;       /* of this burst */
	uint64_t epoch;        /* the worker's, at the last send */
	uint64_t at;           /* when that left, or the cork began; on the system's clock */
	struct weft_list node; /* in the worker's list of corked peers */
};

/* The pace of long transfers on the present link. */
struct weft_bulk {
	struct weft_flight reads; /* limits our RMA reads */
	struct weft_flight data;  /* limits our DATA frames */
	uint32_t
		read_before; /* every read was posted before the packet with this number was sent */
	uint32_t timed; /* the number of the DATA packet whose acknowledgement is being timed */
	size_t timed_in_flight; /* unacknowledged bytes when that was written */
	uint64_t timed_at;      /* when it was, on the system's clock; 0 if none is being timed */
	uint64_t check_at;      /* when to check that the reads let the peer's packets through */
	bool checking;          /* that check is waiting for the answer to its probe */
};

/* The last look at the bytes of a silent link; see peer/liveness.h. */
struct weft_liveness {
	uint64_t sampled_at;
	struct weft_link_activity activity;
	bool asked; /* reads had stalled then, and we asked the peer for a packet */
};

struct weft_hot {
	struct weft_peer *peer;
	struct weft_link *link; /* being made or established; NULL between links */
	struct weft_stream stream;
	struct weft_tx_load load;
	struct weft_coalescer coalescer;
	struct weft_terms terms;

	uint8_t blockers;         /* enum weft_blocker: all that its work awaits */
	bool said_goodbye;        /* we have, on this link */
	bool hanging_up;          /* either side has said that it closes this link on purpose */
	bool probe_due;           /* a packet without frames must ask the peer for one in return */
	uint32_t reading;         /* bytes in RMA reads that are in flight */
	struct weft_list ready;   /* in the worker's list, if its queues are to be run */
	struct weft_list ops;     /* all that depend on the peer */
	struct weft_list unacked; /* ops that end when their packet is acknowledged, oldest first */
	struct weft_list queues[WEFT_PENDING_QUEUES];
	struct weft_list withheld; /* sends that wait for credit, in order */

	struct weft_list throttled; /* in the endpoint's list, if we have told it to hold back */
	int shortage;               /* the cause, while its work awaits memory */
	uint32_t wire_ids;          /* that its ops hold */
	uint64_t short_since;       /* since when memory has been missing with no work done; or 0 */
	uint64_t hang_up_by;     /* its address was removed, and its link is closed by then; or 0 */
	uint64_t heard_at_close; /* conn.heard, when its endpoint began to close */
	struct weft_bulk *bulk;  /* NULL until this link carries a long transfer */
	struct weft_liveness *liveness; /* NULL until this link is silent with work pending */
};

#endif
