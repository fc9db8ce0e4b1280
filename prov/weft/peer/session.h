/* The end of a session: what fails, what is logged, and what is remembered. */
#ifndef WEFT_SESSION_H
#define WEFT_SESSION_H

#include "peer/peer.h"

/*
 * Fails the work that has had a link, and the rest too if there was any or if all is set.
 * former is the peer's session, or 0. The core must no longer be able to touch an operation.
 */
void weft_session_abandon(struct weft_peer *peer, int cause, uint64_t former, bool all);

/* Abandons the work, and starts the numbers afresh. The link must be closed. */
void weft_session_end(struct weft_peer *peer, const struct weft_verdict *verdict);

/* A link is up: if it leads to a process that lost completed sends, makes that known. */
void weft_session_check_gap(struct weft_peer *peer);

#endif
