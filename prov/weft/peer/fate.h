/*
 * What the end of a session leaves behind, and what that means for the next one. Like the
 * connection state machine, these functions change only their own struct, and return what the
 * caller must do.
 *
 * An incarnation is the random part of a session id, which names one endpoint of one process. It
 * has a gap if sends to it were reported as complete but never acknowledged.
 */
#ifndef WEFT_FATE_H
#define WEFT_FATE_H

#include <stdbool.h>
#include <stdint.h>

/* All zeros for a peer that has had no session. */
struct weft_fate {
	uint64_t gap;            /* the incarnation that has a gap, or 0 */
	uint64_t addressee : 56; /* the incarnation that surviving queued work is for, or 0 */
	bool gap_due;            /* the incarnation with the gap is back: fail the next operation */
	/* If the peer has said goodbye, and no link has come up since: its session id. Else 0. */
	uint64_t departed;
	uint32_t session_epoch; /* counts ended sessions, to detect stale offers */
	int ended_by;           /* the cause that ended the last session */
};

/* What follows from learning which incarnation an address leads to. */
struct weft_fate_verdict {
	bool fail_queued; /* queued work was for a predecessor: fail it as FI_WEFT_RESTARTED */
	bool has_gap;     /* this incarnation has a gap */
};

/*
 * Whether an operation that has not started fails when its session ends for this cause, though the
 * peer is not given up. had_link is the op's member of that name.
 */
bool weft_fate_fails_queued(int cause, bool had_link);

/*
 * The session's packets have been thrown away. former is the peer's session id, or 0 if there was
 * none. lost_sends says that the packets held sends that were reported as complete.
 */
void weft_fate_abandon(struct weft_fate *fate, uint64_t former, int cause, bool lost_sends);

/* The session has ended. Call it after weft_fate_abandon. */
void weft_fate_end(struct weft_fate *fate, uint64_t former, int cause);

/*
 * The peer has said goodbye, and session is its session id. It closed on purpose, so no gap is
 * reported for it.
 */
void weft_fate_goodbye(struct weft_fate *fate, uint64_t session);

/*
 * Whether a dial that asks for a new session under this id is stale: the peer has said goodbye to
 * that session already. A dial that lost a crossing can wait so long in the listener's queue.
 */
bool weft_fate_is_stale(const struct weft_fate *fate, uint64_t session);

/* Undoes departed: the peer's goodbye may only have answered ours, so work for it is kept. */
void weft_fate_revive(struct weft_fate *fate);

/* A link is up, and session is the peer's session id. */
struct weft_fate_verdict weft_fate_meet(struct weft_fate *fate, uint64_t session);

/* Whether the operation that is about to start must fail with FI_WEFT_GAP. Only one does. */
bool weft_fate_take_gap(struct weft_fate *fate);

/* A peer becomes an alias of the holder, which stands for this incarnation and inherits its gap. */
struct weft_fate_verdict weft_fate_join(struct weft_fate *alias, struct weft_fate *holder,
					uint64_t incarnation);

/* An alias becomes independent again, and copies the holder's gap, addressee and departed. */
void weft_fate_split(struct weft_fate *alias, const struct weft_fate *holder);

#endif
