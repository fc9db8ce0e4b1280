/*
 * The hot part of a peer: what it needs only while it has a link, a session or operations. It comes
 * from the worker's pool, and the peer's timer gives it back. See peer/peer.h for the rest.
 */
#ifndef WEFT_HOT_H
#define WEFT_HOT_H

#include "flow/chunk_sums.h"
#include "flow/flight.h"
#include "flow/stream.h"
#include "transport/transport.h"

/* What a blocked step waits for. An event wakes a peer only if its work waits for that event. */
enum weft_blocker {
	WEFT_NOT_BLOCKED = 0,
	WEFT_AWAITS_ACK = 1 << 0,          /* too many packets or bytes are unacknowledged */
	WEFT_AWAITS_LINK = 1 << 1,         /* the link has no room */
	WEFT_AWAITS_READ = 1 << 2,         /* the limit on RMA reads in flight is reached */
	WEFT_AWAITS_OP = 1 << 3,           /* an earlier operation must end first */
	WEFT_AWAITS_CREDIT = 1 << 4,       /* the peer must say that it accepts more */
	WEFT_AWAITS_REGISTRATION = 1 << 5, /* a job is registering the operation's memory */
	WEFT_AWAITS_MEMORY = 1 << 6,       /* an allocation has failed; the timer tries again too */
	WEFT_AWAITS_TIMER = 1 << 7,        /* no event will come, so the timer retries */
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
	bool settings_due;    /* our SETTINGS frame is unwritten; no operation may start */
	bool keep_alive;      /* the peer has asked us to keep the link up */
	bool has_settings;    /* the peer's SETTINGS have come */
	uint8_t idle_calls;   /* links in a row that were parked with nothing said on them */
	bool has_parked;      /* a link of this session has been parked */
	bool dialable;        /* our dials are known to reach the peer, or it is on this host */
	/*
	 * The peer's quiet writes that we have refused, and whose DONE it has yet to acknowledge.
	 * While there are any, our packets carry WEFT_PACKET_REFUSING.
	 */
	uint32_t refusals;
	uint64_t call_by; /* otherwise, while parked: by when the peer will have dialed us; or 0 */
	uint64_t met_at;  /* when the latest hello arrived, on the system's clock */
	uint64_t round_trip;                /* from met_at to the peer's SETTINGS; or 0 */
	struct weft_trailer_table trailers; /* the peer's read trailers, from its SETTINGS */
};

/* Totals over the application's operations to one peer, which decide whether another may start. */
struct weft_tx_load {
	uint32_t queued; /* operations that have not started */
	/* Long transfers, and reads and writes under leases, that are under way; later frames can
	 * overtake them. */
	uint32_t bulk_reads, bulk_writes;
	uint32_t withheld;  /* queued sends that wait for credit */
	uint32_t started;   /* operations under way */
	uint32_t requested; /* bytes that the peer may need for answers to started operations */
	size_t copied;      /* bytes of application data copied by queued operations */
};

/* Why frames are being kept back in the open packet. */
enum weft_cork {
	WEFT_CORK_NONE,
	WEFT_CORK_BURST, /* frames come back to back */
	WEFT_CORK_MORE,  /* the application has passed FI_MORE */
};

/* One peer's coalescing state; see peer/coalesce.h. */
struct weft_coalescer {
	uint8_t cork;  /* enum weft_cork */
	uint8_t lones; /* lone messages since one was last followed, up to WEFT_LONES_TIMED */
	/* While not 0, bursts are not corked. It falls with each frame of a burst after which a
	 * poll comes promptly. */
	uint16_t backoff;
	uint16_t next_backoff; /* what backoff becomes after a cork that lasted too long */
	uint16_t frames;       /* frames in the present burst */
	uint32_t epoch;        /* worker->epoch at the last send */
	/* The longest message for the fast path: within the eager limit, and not sent in place. */
	uint32_t short_limit;
	uint64_t at;           /* time of the last send or of corking, on the system's clock */
	struct weft_list node; /* in worker->corked, during a burst */
};

/* What long transfers and leases need on the present link: mostly flow control. */
struct weft_bulk {
	struct weft_flight reads; /* limits our RMA reads */
	struct weft_flight data;  /* limits our DATA frames */
	uint32_t read_before;     /* stream.sent when the latest read was posted */
	uint32_t timed;           /* sequence number of the DATA packet that is being timed */
	size_t timed_in_flight;   /* unacknowledged bytes when that packet was written */
	uint64_t timed_at; /* when it was written, on the system's clock; 0 if none is timed */
	/* When to send a link probe, to see if reads starve the peer's packets. */
	uint64_t check_at;
	struct weft_leases *leases;   /* NULL until the peer lends us a region */
	struct weft_loans *loans;     /* NULL until we lend it one */
	struct weft_chunk_sums *sums; /* NULL until we read on a checked link */
	bool has_read;                /* a read has completed, on this link or a side link */
	bool checking;                /* such a probe was sent at the last check */
};

/* The latest sample of a silent link's byte counts; see peer/liveness.h. */
struct weft_liveness {
	uint64_t sampled_at;
	struct weft_link_activity activity;
	bool asked; /* reads were stalled at that sample, so a PING is to be answered */
};

struct weft_hot {
	struct weft_peer *peer;
	struct weft_link *link; /* connecting or established; NULL between links */
	struct weft_stream stream;
	struct weft_tx_load load;
	struct weft_coalescer coalescer;
	struct weft_terms terms;

	uint8_t blockers;         /* enum weft_blocker: all that the peer's work waits for */
	bool said_goodbye;        /* we have sent a goodbye on this link */
	bool hanging_up;          /* either side has said that it closes this link on purpose */
	bool probe_due;           /* a link probe is waiting to be sent */
	uint32_t reading;         /* bytes in RMA reads and native writes that are in flight */
	struct weft_list ready;   /* in worker->ready, if the queues are to be run */
	struct weft_list ops;     /* every op that depends on the peer */
	struct weft_list unacked; /* ops that end when their packet is acknowledged, oldest first */
	struct weft_list queues[WEFT_PENDING_QUEUES]; /* ops that have a step to take */
	struct weft_list withheld;                    /* sends that wait for credit, in order */

	struct weft_list throttled; /* in endpoint->throttled, if we told the peer to hold back */
	int shortage;               /* why an allocation failed, while work awaits memory; or 0 */
	uint32_t wire_ids;          /* how many wire ids the peer's ops hold */
	uint32_t challenge;   /* the sequence number of the PING that peer/newcomer.c sent last */
	uint32_t fence;       /* the packets before this number precede the last fenced operation */
	uint64_t short_since; /* since when the shortage has stopped all work; or 0 */
	uint64_t hang_up_by;  /* deadline to close the link after fi_av_remove; or 0 */
	uint64_t heard_at_close; /* conn.heard when the endpoint began to close */
	struct weft_bulk *bulk;  /* NULL until this link carries a long transfer or a lease */
	struct weft_liveness *liveness; /* NULL until this link is silent with work pending */

	struct weft_paths *paths; /* NULL unless either side has several rails; see peer/paths.h */
	/* In the worker's seated peers if it has a slot, or else perhaps in its waiting ones. */
	struct weft_list admission;
	uint8_t slot; /* enum weft_slot: what the main link holds of the budget */

	/* See peer/park.h. */
	uint8_t parking;      /* enum weft_parking */
	uint8_t park_periods; /* how often park_by has been put off */
	bool park_acked;      /* we have acknowledged the frames that came with the answer */
	uint32_t park_bytes;  /* a count of the link's bytes, as it was at that time */
	uint64_t park_by;     /* when the handshake is given up, unless bytes still move */
};

/* The chunks that await their checksums, or NULL; see protocol/verify.h. */
static inline struct weft_chunk_sums *weft_hot_sums(const struct weft_hot *hot)
{
	return hot->bulk ? hot->bulk->sums : NULL;
}

#endif
