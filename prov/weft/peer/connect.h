/* Feeds a peer's events to the state machine of peer/conn_fsm.h, and carries its verdicts out. */
#ifndef WEFT_CONNECT_H
#define WEFT_CONNECT_H

#include "peer/peer.h"

/* Whether work depends on the peer, and would fail if the peer were given up. */
bool weft_connect_is_pending(const struct weft_peer *peer);
/* Fills in the state machine's input from the peer's present state. */
void weft_connect_describe(const struct weft_peer *peer, struct weft_conn_input *input);

/* Dials, pings or gives up as is due, and sets the peer's timer. */
void weft_connect_review(struct weft_peer *peer);

/* Closes the link and ends the session, as the verdict says. */
void weft_connect_tear_down(struct weft_peer *peer, struct weft_verdict verdict);

/* Accepts a dial from the peer and returns WEFT_REJECT_NONE, or returns the reason to reject it. */
enum weft_rejection weft_connect_request(struct weft_peer *peer, const struct weft_connreq *connreq,
					 const struct weft_hello *hello);

/* The transport has established the peer's link. answer is NULL for a link that we accepted. */
void weft_connect_established(struct weft_peer *peer, const struct weft_hello *answer);

/* The link, or the attempt to make it, has failed. Call weft_connect_review afterwards. */
void weft_connect_fail(struct weft_peer *peer, int cause);

/* weft_connect_fail, followed by weft_connect_review. */
void weft_connect_break(struct weft_peer *peer, int cause);
/* Closes the link by our own choice, without logging or counting a failure. */
void weft_connect_drop(struct weft_peer *peer);
/* For a peer without a session: stops its dials, and leaves its work queued. */
void weft_connect_reset(struct weft_peer *peer);

/* Sends a PING that asks for an immediate acknowledgement, if the stream has room for it. */
void weft_connect_ping(struct weft_peer *peer);
/* Sends a link probe on an established link. conn.probes returns to 0 when any packet comes. */
void weft_connect_probe(struct weft_peer *peer);

/* The peer has said goodbye: fails its work, and has the goodbye answered. */
void weft_connect_goodbye(struct weft_peer *peer);
/* Closes the link, ends the session, and fails all of the peer's work with this cause. */
void weft_connect_give_up(struct weft_peer *peer, int cause);

/* Whether a closing endpoint has more to deliver to the peer than a goodbye. */
bool weft_connect_must_deliver(const struct weft_peer *peer);

/* Fills in the hello of a dial or an accept, except for dialed and the transport's fields. */
void weft_connect_introduce(struct weft_peer *peer, enum weft_hello_kind kind,
			    struct weft_hello *hello);

/* Records a link event in the peer's history, and traces it. cause may be 0. */
void weft_connect_note(struct weft_peer *peer, enum weft_history_event event, int cause);

#endif
