/* The start and the end of a session: what fails, what is logged, and what is remembered. */
#ifndef WEFT_SESSION_H
#define WEFT_SESSION_H

#include "peer/peer.h"

/*
 * Drops the session's packets, and fails the operations that cannot outlive it: the started ones,
 * and those for which weft_fate_fails_queued holds. The other queued ones fail too if any work was
 * lost, or if all is set. former is the peer's session id, or 0. The transport must no longer be
 * able to touch an operation's memory.
 */
void weft_session_abandon(struct weft_peer *peer, int cause, uint64_t former, bool all);

/* Abandons the session's work, and resets the stream and the terms. The link must be closed. */
void weft_session_end(struct weft_peer *peer, const struct weft_verdict *verdict);

/*
 * Call it before a session's first hello. Takes a fresh session id if the remote endpoint may have
 * seen a newer one from another of our peers, and would reject this one as stale.
 */
void weft_session_renumber(struct weft_peer *peer);

/* Takes in the hello of a link that will serve the session. */
void weft_session_take_hello(struct weft_peer *peer, const struct weft_hello *hello);

/*
 * A link is up. Fails queued work that was meant for a predecessor of the process at its other end,
 * and warns if that process has missed completed sends.
 */
void weft_session_check_partner(struct weft_peer *peer);

#endif
