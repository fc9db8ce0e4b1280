/* Feeds a peer's events to the state machine, and carries its verdicts out. */
#ifndef WEFT_CONNECT_H
#define WEFT_CONNECT_H

#include "peer/peer.h"

/* Whether work depends on the peer, and would fail if it were given up. */
bool weft_connect_is_pending(const struct weft_peer *peer);
/* What the state machine needs to know of the peer now. */
void weft_connect_describe(const struct weft_peer *peer, struct weft_conn_input *input);

/* Dials, pings or gives up as is due, and sets the peer's timer. */
void weft_connect_review(struct weft_peer *peer);

/* Closes the link and ends the session, as the verdict says. */
void weft_connect_tear_down(struct weft_peer *peer, struct weft_verdict verdict);

/* Accepts a request, or returns the reason to reject it. */
enum weft_rejection weft_connect_request(struct weft_peer *peer, const struct weft_connreq *connreq,
					 const struct weft_hello *hello);

/* The core says that the peer's link is established. answer is NULL for one that we accepted. */
void weft_connect_established(struct weft_peer *peer, const struct weft_hello *answer);

/* The link, or the attempt to make it, has failed. The caller reviews the peer afterwards. */
void weft_connect_fail(struct weft_peer *peer, int cause);

/* Closes the link at once: because it has failed, or without a word, because we choose to. */
void weft_connect_break(struct weft_peer *peer, int cause);
void weft_connect_drop(struct weft_peer *peer);
/* For a peer without a session: stops its dials, and leaves its work queued. */
void weft_connect_reset(struct weft_peer *peer);

void weft_connect_ping(struct weft_peer *peer);
/* Asks the other end of an established link for any packet. conn.probes is 0 once one has come. */
void weft_connect_probe(struct weft_peer *peer);

void weft_connect_goodbye(struct weft_peer *peer);
void weft_connect_give_up(struct weft_peer *peer, int cause);

/* Whether a closing endpoint has more for the peer than a goodbye. */
bool weft_connect_must_deliver(const struct weft_peer *peer);

/* Fills in the hello of a dial or an accept, but for the link's part and the dialed name. */
void weft_connect_introduce(struct weft_peer *peer, enum weft_hello_kind kind,
			    struct weft_hello *hello);

/* Records a link event in the peer's history, and traces it. cause may be 0. */
void weft_connect_note(struct weft_peer *peer, enum weft_history_event event, int cause);

#endif
