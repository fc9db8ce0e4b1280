/*
 * The connection state machine. Each function maps a state and an event to the next state and a
 * verdict, with time as an input, and touches nothing else. peer/connect.c carries the verdicts
 * out. See fi_weft_protocol(7).
 *
 * There are two kinds of probe. A link probe is a packet without frames that asks for a packet in
 * return. An address probe is a dial under a wrong name, which only asks who listens at an address.
 */
#ifndef WEFT_CONN_FSM_H
#define WEFT_CONN_FSM_H

#include "config/params.h"
#include "diag/cause.h"
#include "util/macros.h"
#include "wire/hello.h"

enum weft_conn_state {
	WEFT_CONN_IDLE,    /* no link, and no session to resume */
	WEFT_CONN_WAITING, /* no link; waiting for the next dial, theirs or ours */
	WEFT_CONN_DIALING,
	WEFT_CONN_ACCEPTING,
	WEFT_CONN_UP,
	WEFT_CONN_LEAVING, /* the peer has said goodbye; the link carries only our answer */
};

/* How much depends on a peer. */
enum weft_need {
	WEFT_NEED_NONE,
	WEFT_NEED_AWAITED, /* a posted receive names it; silence is logged but fails nothing */
	WEFT_NEED_PENDING, /* work that fails if the peer is given up */
};

/* Why a peer in the state WAITING has no link, if that is no fault of its own. */
enum weft_rest {
	WEFT_REST_NONE,
	WEFT_REST_PARKED,   /* the link was closed on purpose, and is dialed only when needed */
	WEFT_REST_DEFERRED, /* our dial waits for room in the budget */
};

/* Times are on the worker's clock. A silence is a time in which the peer has made no progress. */
struct weft_conn {
	enum weft_conn_state state : 8;
	enum weft_need need : 8; /* as of the last tick */
	uint8_t crossings; /* the peer's dials rejected in favour of ours since the last link */
	/*
	 * Link probes sent since the peer's last packet. peer/liveness.c counts its PING here too.
	 */
	uint8_t link_probes;
	bool warned;      /* the user has been told of this silence */
	bool reconnected; /* a link has come up in this silence, and no dial has failed since */
	bool dialer;      /* we dialed the last link, so we replace it even when idle */
	enum weft_rest rest : 8; /* the time of a rest is not silence */
	unsigned attempts;   /* links and dials lost since the last progress; sets the back-off */
	int cause;           /* the most informative cause among those failures, or 0 */
	uint64_t heard;      /* when the silence began */
	uint64_t last_heard; /* when the peer was last heard, which may be earlier; or 0 */
	uint64_t local;      /* our session id */
	uint64_t remote;     /* the peer's session id, or 0 without a session */
	uint32_t generation; /* the number of our latest dial */
	uint32_t remote_generation; /* the number of the peer's latest dial, to detect stale ones */
	uint64_t since;             /* when the state began */
	/*
	 * IDLE and WAITING: the earliest time for the next dial. UP: when we last sent a link
	 * probe. DIALING and ACCEPTING: when the attempt was last seen queued at the peer's host.
	 */
	uint64_t mark;
	uint64_t first_refusal, last_refusal; /* times in the present run of refused dials, or 0 */
	uint64_t crossed_at;                  /* when crossings last rose from 0 */
};

/* What the state machine needs to know of the peer and its work; see weft_connect_describe. */
struct weft_conn_input {
	const struct weft_params *params;
	uint64_t now;
	uint32_t random;   /* any number, for jitter */
	bool pending;      /* work depends on the peer */
	bool unacked;      /* a packet or a read is outstanding, so no PING is needed */
	bool bulky;        /* after a reconnect: pending data may exceed the path's MTU */
	bool goodbye_only; /* we are closing, and have only a goodbye to deliver */
	bool awaited;      /* a posted receive names the peer */
	bool has_output;   /* only while parked: there is something to send */
	bool seeking;      /* an address probe is wanted */
	bool unproven;     /* the address that we dial is not known to lead to the peer */
	/* A refusal may be a firewall's: the peer is yet to call, or a path to be tried. */
	bool may_live;
	bool lacked_room; /* our dial never left, so it does not end a run of refusals */
	bool deserted;    /* that address was only a guess for an endpoint that has said goodbye */
	bool keep_alive;  /* the peer has asked us to keep the link up */
	uint8_t idle_calls; /* how often in a row we have dialed it while parked, for nothing */
	bool remembered;    /* silence does not end the session while nothing is pending */
	bool removed;       /* the application has removed the peer's address */
	/* These two are needed only by a tick for which weft_fsm_is_due holds. */
	bool queued;    /* the dial or accept is waiting in a queue at the peer's host */
	bool delivered; /* the peer's host has acknowledged every byte sent on the link */
};

/* What a verdict asks for. The link is closed and the session ended before any dial or accept. */
enum weft_conn_action {
	WEFT_DO_CLOSE = 1 << 0,   /* close the link */
	WEFT_DO_END = 1 << 1,     /* end the session; see weft_session_abandon for what fails */
	WEFT_DO_GIVE_UP = 1 << 2, /* with END: queued work fails too */
	WEFT_DO_DIAL = 1 << 3,
	WEFT_DO_ACCEPT = 1 << 4,
	WEFT_DO_PING = 1 << 5,  /* send a PING frame, which must be acknowledged */
	WEFT_DO_PROBE = 1 << 6, /* send a link probe */
	WEFT_DO_WARN = 1 << 7,  /* tell the user that the peer is silent */
};

struct weft_verdict {
	unsigned actions; /* a set of enum weft_conn_action */
	int cause;
	enum weft_rejection rejection; /* why an incoming dial is not accepted */
	uint64_t former;               /* with END: the peer's session id, or 0 if there was none */
};

/*
 * Records how much depends on the peer: silence and refusals count only from the moment at which
 * something does. Until the time weft_fsm_due, a tick would do no more than this.
 */
void weft_fsm_watch(struct weft_conn *conn, const struct weft_conn_input *input);
/* Acts on the deadlines that have passed. Also call it when work has come or gone. */
struct weft_verdict weft_fsm_tick(struct weft_conn *conn, const struct weft_conn_input *input);
/* When the next tick is needed, if the input stays as it is. */
uint64_t weft_fsm_due(const struct weft_conn *conn, const struct weft_conn_input *input);

/* A quick weft_fsm_watch and weft_fsm_due, for an established link on which nothing depends. */
uint64_t weft_fsm_idle_due(struct weft_conn *conn, const struct weft_params *params,
			   bool keep_alive);

/* Whether a tick would now act on the state's own deadline. */
bool weft_fsm_is_due(const struct weft_conn *conn, const struct weft_conn_input *input);
/* How long pending work may hear nothing before a PING is sent. */
uint64_t weft_fsm_heartbeat(const struct weft_params *params);

/* Within this time, the side that had dialed a parked link dials again. */
uint64_t weft_fsm_call_time(const struct weft_params *params);

/*
 * Whether the incoming dial wins if it has crossed ours. local is our name, and session any of our
 * session ids.
 */
bool weft_fsm_yields(const struct weft_addr *local, uint64_t session,
		     const struct weft_hello *request);

/* Judges an incoming dial. yields says that it wins if it has crossed ours. */
struct weft_verdict weft_fsm_request(struct weft_conn *conn, const struct weft_conn_input *input,
				     const struct weft_hello *request, bool yields);

/*
 * The link is established, and usable unless the verdict closes it. answer is the hello that
 * accepted our dial, or NULL for a link that we accepted.
 */
struct weft_verdict weft_fsm_connected(struct weft_conn *conn, const struct weft_conn_input *input,
				       const struct weft_hello *answer);
/* Our dial has been rejected with this hello. */
struct weft_verdict weft_fsm_rejected(struct weft_conn *conn, const struct weft_conn_input *input,
				      const struct weft_hello *answer);
/* The link has failed, in any state, or could not be made. */
struct weft_verdict weft_fsm_down(struct weft_conn *conn, const struct weft_conn_input *input,
				  int cause);
/*
 * The link has been parked. No dial is due before earliest. With redial one is due then, and the
 * peer does not rest.
 */
struct weft_verdict weft_fsm_park(struct weft_conn *conn, uint64_t now, uint64_t earliest,
				  bool redial);
/* The dial of the last verdict must wait for the budget; and it may now go ahead. */
void weft_fsm_defer_dial(struct weft_conn *conn, uint64_t now);
void weft_fsm_resume_dial(struct weft_conn *conn, uint64_t now);
/* We have turned the peer's dial away for lack of room, so its wait is not silence. */
void weft_fsm_note_no_room(struct weft_conn *conn, uint64_t now);
/* The peer has said goodbye. */
void weft_fsm_goodbye(struct weft_conn *conn, const struct weft_conn_input *input);
/* Ends the session, and fails the queued work too. */
struct weft_verdict weft_fsm_give_up(struct weft_conn *conn, const struct weft_conn_input *input,
				     int cause);
/* Ends the session, but lets queued work wait for the next one. */
struct weft_verdict weft_fsm_end(struct weft_conn *conn, uint64_t now, int cause);

/*
 * Ends the silence, but keeps the back-off: the packet that came may yet be refused and replayed.
 */
static inline void weft_fsm_alive(struct weft_conn *conn, uint64_t now)
{
	conn->heard = now;
	conn->last_heard = now;
	conn->cause = 0;
	conn->warned = false;
	conn->reconnected = false;
}

/* Resets the back-off: the link has done useful work, so its replacement is dialed at once. */
static inline void weft_fsm_served(struct weft_conn *conn)
{
	conn->attempts = 0;
}

/* The peer has made progress: ends the silence, and resets the back-off. */
static inline void weft_fsm_heard(struct weft_conn *conn, uint64_t now)
{
	weft_fsm_alive(conn, now);
	weft_fsm_served(conn);
}

/* We have asked the peer for a packet, outside a tick. */
static inline void weft_fsm_note_question(struct weft_conn *conn)
{
	if (!conn->link_probes)
		conn->link_probes = 1;
}

/* A packet has come, which answers every such question. */
static inline void weft_fsm_note_packet(struct weft_conn *conn)
{
	conn->link_probes = 0;
}

/* The link is being closed on purpose, so we do not replace it while nothing is pending. */
static inline void weft_fsm_note_hang_up(struct weft_conn *conn)
{
	conn->dialer = false;
}

/* The peer has closed the last link because what we sent came damaged. */
static inline void weft_fsm_note_damage(struct weft_conn *conn)
{
	if (FI_WEFT_CAUSE(conn->cause) != FI_WEFT_CORRUPT)
		conn->cause = WEFT_CAUSE_PEER_SAW_DAMAGE;
}

/* The user has been told that the peer is waited for. */
static inline void weft_fsm_note_warning(struct weft_conn *conn)
{
	conn->warned = true;
}

/* The peer has been heard of elsewhere, so a back-off ends. */
static inline void weft_fsm_hasten_dial(struct weft_conn *conn, uint64_t now)
{
	if (conn->state == WEFT_CONN_WAITING)
		conn->mark = weft_min(conn->mark, now);
}

/* The next dial takes another path, of which the refusals so far say nothing. */
static inline void weft_fsm_take_new_path(struct weft_conn *conn, uint64_t now)
{
	conn->first_refusal = 0;
	weft_fsm_hasten_dial(conn, now);
}

/* The dial goes on through another transport. The peer may have seen its first part. */
static inline void weft_fsm_note_detour(struct weft_conn *conn)
{
	conn->generation++;
}

/* Sets our id for the next session. */
static inline void weft_fsm_set_session(struct weft_conn *conn, uint64_t session)
{
	conn->local = session;
}

#endif
