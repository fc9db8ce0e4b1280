/*
 * The connection state machine. Each function maps a state and an event to the next state and a
 * verdict, with time as an input, and touches nothing else. See fi_weft_protocol(7).
 */
#ifndef WEFT_CONN_H
#define WEFT_CONN_H

#include "base/cause.h"
#include "base/params.h"
#include "wire/hello.h"

enum weft_conn_state {
	WEFT_CONN_IDLE,    /* no link, and no session to resume */
	WEFT_CONN_WAITING, /* no link: until the next dial, theirs or ours */
	WEFT_CONN_DIALING,
	WEFT_CONN_ACCEPTING,
	WEFT_CONN_UP,
	WEFT_CONN_LEAVING, /* the peer has said goodbye; the link carries only our answer */
};

struct weft_conn {
	enum weft_conn_state state;
	unsigned attempts; /* links lost since the last progress */
	uint64_t heard;    /* the start of the silence */
	int cause;         /* the most telling failure since the last progress */
	bool packet_came;  /* a packet came, but acknowledged nothing */
	bool watching;     /* work was pending at the last tick */
	uint64_t local;    /* our session */
	uint64_t remote;   /* the peer's, or 0 */
	uint32_t generation, remote_generation; /* of each side's latest dial */
	uint64_t since;                         /* when the state began */
	uint64_t retry_at;
	uint64_t first_refusal, last_refusal; /* of the present run, or 0 */
};

struct weft_conn_input {
	const struct weft_params *params;
	uint64_t now;
	bool pending; /* work depends on the peer */
	bool unacked; /* a packet awaits its acknowledgement */
	bool parting; /* we are closing, and have only a goodbye to deliver */
};

/* In the order in which they are carried out. */
enum weft_conn_action {
	WEFT_DO_CLOSE = 1 << 0,   /* the link */
	WEFT_DO_END = 1 << 1,     /* the session; queued work survives unless other work is lost */
	WEFT_DO_GIVE_UP = 1 << 2, /* with END: queued work fails too */
	WEFT_DO_DIAL = 1 << 3,
	WEFT_DO_ACCEPT = 1 << 4,
	WEFT_DO_PING = 1 << 5,
};

struct weft_verdict {
	unsigned actions;
	int cause;
	enum weft_rejection rejection; /* of a request that is not accepted */
	uint64_t former;               /* with END: the peer's session, if there was one */
};

/* Time has passed, or work has come or gone. */
struct weft_verdict weft_conn_tick(struct weft_conn *conn, const struct weft_conn_input *input);
/* When the next tick is needed, if the input stays as it is. */
uint64_t weft_conn_due(const struct weft_conn *conn, const struct weft_conn_input *input);

/* Of two crossed dials, whether the one that has just come in wins. */
bool weft_conn_yields(const struct weft_addr *local, const struct weft_hello *request);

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

/* A sign of life that is no progress: its packet may yet be refused, and replayed. */
static inline void weft_conn_alive(struct weft_conn *conn, uint64_t now)
{
	conn->heard = now;
	conn->cause = 0;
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
