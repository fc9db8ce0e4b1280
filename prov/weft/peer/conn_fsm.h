/*
 * The connection state machine. Each function maps a state and an event to the next state and a
 * verdict, with time as an input, and touches nothing else. See fi_weft_protocol(7).
 */
#ifndef WEFT_CONN_FSM_H
#define WEFT_CONN_FSM_H

#include "config/params.h"
#include "diag/cause.h"
#include "wire/hello.h"

enum weft_conn_state {
	WEFT_CONN_IDLE,    /* no link, and no session to resume */
	WEFT_CONN_WAITING, /* no link: until the next dial, theirs or ours */
	WEFT_CONN_DIALING,
	WEFT_CONN_ACCEPTING,
	WEFT_CONN_UP,
	WEFT_CONN_LEAVING, /* the peer has said goodbye; the link carries only our answer */
};

/* How much depends on a peer. */
enum weft_need {
	WEFT_NEED_NONE,
	WEFT_NEED_AWAITED, /* a receive names it: it is watched, but silence fails nothing */
	WEFT_NEED_PENDING, /* work that fails if it is given up */
};

/* Times are on the worker's clock. A silence is a time in which the peer has made no progress. */
struct weft_conn {
	enum weft_conn_state state : 8;
	enum weft_need need : 8; /* as of the last tick */
	uint8_t crossings; /* its dials that we have rejected in favour of ours, since the last link
			    */
	uint8_t probes;    /* requests for a packet that we have sent since its last one */
	bool warned;       /* the user has been told of this silence */
	bool reconnected; /* a new link has come up in this silence, and no dial has failed since */
	bool dialer;      /* we dialed the last link, so we replace it even when idle */
	unsigned
		attempts; /* links and dials lost since the last progress, which set the back-off */
	int cause;        /* the most telling of those failures */
	uint64_t heard;   /* when the silence began */
	uint64_t local;   /* our session id */
	uint64_t remote;  /* the peer's, or 0 without a session */
	uint32_t generation;        /* the number of our latest dial */
	uint32_t remote_generation; /* that of the peer's latest, by which a late dial is known */
	uint64_t since;             /* when the state began */
	/*
	 * WAITING: when to dial next. UP: when we last probed. DIALING and ACCEPTING: when the
	 * attempt was last seen to wait its turn at the peer.
	 */
	uint64_t mark;
	uint64_t first_refusal, last_refusal; /* of the present run of refused dials, or 0 */
	uint64_t crossed_at;                  /* when the first of the crossings was */
};

struct weft_conn_input {
	const struct weft_params *params;
	uint64_t now;
	uint32_t random;   /* any number, for jitter */
	bool pending;      /* work depends on the peer */
	bool unacked;      /* a packet or a read is on its way, and stands in for a PING */
	bool bulky;        /* and may be too long for the path */
	bool goodbye_only; /* we are closing, and have only a goodbye to deliver */
	bool awaited;      /* a posted receive names the peer */
	bool seeking;      /* we want to know who answers at its address */
	bool unproven;     /* the address that we dial is not known to lead to it */
	bool deserted;     /* it was only a guess for an endpoint that has said goodbye */
	bool keep_alive;   /* it has asked us to keep the link up */
	bool remembered;   /* its session is kept for as long as nothing is pending */
	bool removed;      /* the application has removed its address */
	/* These two are needed only by a tick for which weft_conn_is_due holds. */
	bool queued;    /* the dial or accept is with the peer's host, and waits its turn */
	bool delivered; /* that host has acknowledged all that the link sent */
};

/* In the order in which they are carried out. */
enum weft_conn_action {
	WEFT_DO_CLOSE = 1 << 0,   /* the link */
	WEFT_DO_END = 1 << 1,     /* the session; queued work survives unless other work is lost */
	WEFT_DO_GIVE_UP = 1 << 2, /* with END: queued work fails too */
	WEFT_DO_DIAL = 1 << 3,
	WEFT_DO_ACCEPT = 1 << 4,
	WEFT_DO_PING = 1 << 5,  /* a frame, which must be acknowledged */
	WEFT_DO_PROBE = 1 << 6, /* a packet without frames, which asks for one in return */
	WEFT_DO_WARN = 1 << 7,  /* tell the user that the peer is silent */
};

struct weft_verdict {
	unsigned actions;
	int cause;
	enum weft_rejection rejection; /* of a request that is not accepted */
	uint64_t former;               /* with END: the peer's session, if there was one */
};

/*
 * Takes note of what depends on the peer: silence and refusals count only from the moment at which
 * something does. Before weft_conn_due, this is all that a tick would do.
 */
void weft_conn_watch(struct weft_conn *conn, const struct weft_conn_input *input);
/* Time has passed, or work has come or gone. */
struct weft_verdict weft_conn_tick(struct weft_conn *conn, const struct weft_conn_input *input);
/* When the next tick is needed, if the input stays as it is. */
uint64_t weft_conn_due(const struct weft_conn *conn, const struct weft_conn_input *input);

/* A quick weft_conn_watch and weft_conn_due, for an established link on which nothing depends. */
uint64_t weft_conn_idle_due(struct weft_conn *conn, const struct weft_params *params,
			    bool keep_alive);

/* Whether a tick would now act on the state's own deadline. */
bool weft_conn_is_due(const struct weft_conn *conn, const struct weft_conn_input *input);
/* How long pending work may hear nothing before a PING is sent. */
uint64_t weft_conn_heartbeat(const struct weft_params *params);

/* Of two crossed dials, whether the one that has just come in wins. session is any of ours. */
bool weft_conn_yields(const struct weft_addr *local, uint64_t session,
		      const struct weft_hello *request);

struct weft_verdict weft_conn_request(struct weft_conn *conn, const struct weft_conn_input *input,
				      const struct weft_hello *request, bool yields);

/* answer is NULL for a link that we accepted. The link serves unless the verdict closes it. */
struct weft_verdict weft_conn_connected(struct weft_conn *conn, const struct weft_conn_input *input,
					const struct weft_hello *answer);
struct weft_verdict weft_conn_rejected(struct weft_conn *conn, const struct weft_conn_input *input,
				       const struct weft_hello *answer);
/* The link has failed, in any state, or could not be made. */
struct weft_verdict weft_conn_down(struct weft_conn *conn, const struct weft_conn_input *input,
				   int cause);
void weft_conn_goodbye(struct weft_conn *conn, const struct weft_conn_input *input);
struct weft_verdict weft_conn_give_up(struct weft_conn *conn, const struct weft_conn_input *input,
				      int cause);
/* Ends the session, but lets queued work go to whoever comes next. */
struct weft_verdict weft_conn_end(struct weft_conn *conn, uint64_t now, int cause);

/* A sign of life that is no progress: its packet may yet be refused, and replayed. */
static inline void weft_conn_alive(struct weft_conn *conn, uint64_t now)
{
	conn->heard = now;
	conn->cause = 0;
	conn->warned = false;
	conn->reconnected = false;
}

/* The link has been of use, so the next is dialed without delay. */
static inline void weft_conn_served(struct weft_conn *conn)
{
	conn->attempts = 0;
}

/* The peer has acknowledged progress. */
static inline void weft_conn_heard(struct weft_conn *conn, uint64_t now)
{
	weft_conn_alive(conn, now);
	weft_conn_served(conn);
}

#endif
