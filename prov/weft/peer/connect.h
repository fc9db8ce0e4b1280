/* Feeds a peer's events to the state machine of peer/conn_fsm.h, and carries its verdicts out. */
#ifndef WEFT_CONNECT_H
#define WEFT_CONNECT_H

#include "peer/conn_input.h"

/* Dials, pings or gives up as is due, and sets the peer's timer. */
void weft_connect_review(struct weft_peer *peer);
/* Only sets the timer. */
void weft_connect_set_timer(struct weft_peer *peer);

/* The transport has established the peer's link. answer is NULL for a link that we accepted. */
void weft_connect_established(struct weft_peer *peer, const struct weft_hello *answer);

/*
 * The ways to close a link.
 *
 *   function   because                       the session   queued work   logged and counted
 *   fail       the link or the dial failed   stays (1)     stays (1)     yes
 *   drop       we choose to                  stays         stays         no
 *   reset      the peer becomes an alias     had none      stays         no
 *   (park)     see peer/park.h               stays         stays         no
 *   give_up    the peer is lost              ends          fails         yes
 *
 * (1) unless the state machine takes this failure as the last of a run of refusals.
 */

/* Call weft_connect_review afterwards, which dials again if that is due. */
void weft_connect_fail(struct weft_peer *peer, int cause);
/* weft_connect_fail and weft_connect_review in one. */
void weft_connect_break(struct weft_peer *peer, int cause);
void weft_connect_drop(struct weft_peer *peer);
void weft_connect_reset(struct weft_peer *peer);
void weft_connect_give_up(struct weft_peer *peer, int cause);

/* What those have in common: carries out the WEFT_DO_CLOSE and WEFT_DO_END of a verdict. */
void weft_connect_tear_down(struct weft_peer *peer, struct weft_verdict verdict);

/* Sends a PING that asks for an immediate acknowledgement, if the stream has room for it. */
void weft_connect_ping(struct weft_peer *peer);
/*
 * Sends a link probe on an established link. conn.link_probes returns to 0 when any packet comes.
 */
void weft_connect_probe(struct weft_peer *peer);

/* The peer has said goodbye: fails its work, and has the goodbye answered. */
void weft_connect_goodbye(struct weft_peer *peer);

/* Fills in the hello of a dial or an accept, except for dialed and the transport's fields. */
void weft_connect_introduce(struct weft_peer *peer, enum weft_hello_kind kind,
			    struct weft_hello *hello);

/* Records a link event in the peer's history, and traces it. cause may be 0. */
void weft_connect_note(struct weft_peer *peer, enum weft_history_event event, int cause);

/* Records, and for an established link also counts and logs, a loss in the state was. */
void weft_connect_note_loss(struct weft_peer *peer, enum weft_conn_state was, int cause);

/* Closes the peer's link, if it has one. The state machine is not told. */
void weft_connect_close_link(struct weft_peer *peer);
/* The same, but returns its slot of the budget, which the caller seats the peer with again. */
enum weft_slot weft_connect_replace_link(struct weft_peer *peer);

#endif
