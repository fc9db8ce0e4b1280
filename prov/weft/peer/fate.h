/*
 * What the end of a session leaves behind, and what that means for the next one. Like the
 * connection state machine, these functions change only their own struct, and return what the
 * caller must do.
 *
 * An incarnation is the random part of a session id, which names one endpoint of one process.
 */
#ifndef WEFT_FATE_H
#define WEFT_FATE_H

#include <stdbool.h>
#include <stdint.h>

/* A zeroed one belongs to a peer that has had no session. */
struct weft_fate {
	uint64_t gap; /* the incarnation that never got some sends that we had reported complete; or
			 0 */
	uint64_t addressee; /* the incarnation whose queued work has outlived its session; or 0 */
	uint32_t sessions;  /* that have ended, by which a stored offer is known to be stale */
	int ended_by;       /* the cause that ended the last */
	bool gap_due;  /* the incarnation with the gap is back, and the next operation for it fails
			*/
	bool departed; /* the peer has said goodbye, and no link has come up since */
};

/* What follows from learning which incarnation an address leads to. */
struct weft_fate_verdict {
	bool fail_queued; /* the queued work was for a predecessor, and fails with FI_WEFT_RESTARTED
			   */
	bool has_gap;     /* this incarnation is the one that has missed completed sends */
};

/*
 * Whether an operation that has not started fails when its session ends for this cause, though the
 * peer is not given up. addressed says that it has waited through a link, to that very process.
 */
bool weft_fate_fails_queued(int cause, bool addressed);

/*
 * The session's packets have been thrown away. former is the peer's session id, or 0 if there was
 * none, and lost_sends says that some held sends that had completed.
 */
void weft_fate_abandon(struct weft_fate *fate, uint64_t former, int cause, bool lost_sends);

/* Then the session has ended. */
void weft_fate_end(struct weft_fate *fate, uint64_t former, int cause);

/* The peer has said goodbye. It has closed on purpose, so no gap is owed to it. */
void weft_fate_goodbye(struct weft_fate *fate);

/* Its goodbye may only have answered ours, so work for it is not dropped. */
void weft_fate_revive(struct weft_fate *fate);

/* A link to the peer's session is up. */
struct weft_fate_verdict weft_fate_meet(struct weft_fate *fate, uint64_t session);

/* Whether the operation that is about to start must fail with FI_WEFT_GAP. Only one does. */
bool weft_fate_take_gap(struct weft_fate *fate);

/* A peer becomes an alias of the holder, which stands for this incarnation and inherits its gap. */
struct weft_fate_verdict weft_fate_join(struct weft_fate *alias, struct weft_fate *holder,
					uint64_t incarnation);

/* An alias becomes a peer of its own again, and takes along what concerns its queued work. */
void weft_fate_split(struct weft_fate *alias, const struct weft_fate *holder);

#endif
