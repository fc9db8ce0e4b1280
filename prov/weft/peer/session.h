/* The start and the end of a session: what fails, what is logged, and what is remembered. */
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

/* Before a session's first hello: its id must not look stale beside one of a merged peer's. */
void weft_session_renumber(struct weft_peer *peer);

/* Takes in the hello of a link that will serve the session. */
void weft_session_take_hello(struct weft_peer *peer, const struct weft_hello *hello);

/*
 * A link is up. Fails queued work that was for a predecessor of the process that it leads to, and
 * makes it known if that process has lost completed sends.
 */
void weft_session_check_partner(struct weft_peer *peer);

#endif
