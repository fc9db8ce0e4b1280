/*
 * Leaves a path that has died. A bare "probe" is a path probe here and in peer/upkeep.c; see
 * peer/side.h.
 *
 * When the active path is silent, the others are probed in a *search*.
 * If the peer answers on one of them, and still not on the active one, the main link is dialed
 * there. So a peer that is only stopped or busy causes no fail-over: it answers on all at once.
 */
#ifndef WEFT_FAILOVER_H
#define WEFT_FAILOVER_H

#include "peer/paths.h"

/* For a peer with paths. It may close the main link, so call weft_connect_review afterwards. */
void weft_failover_review(struct weft_peer *peer);
/* When that is next needed, or WEFT_NEVER. */
uint64_t weft_failover_due(const struct weft_peer *peer);

/* Whether the budget has kept a path from being tried, so that refusals prove nothing yet. */
bool weft_failover_has_untried(const struct weft_peer *peer);

/*
 * The main link is about to close at the end of its turn. If it has stalled and the budget had no
 * room for a probe, the next link tries another path. Needs no paths.
 */
void weft_failover_note_park(struct weft_peer *peer);

/* The main link has been lost. If its path is banned, the next takes another. Needs no paths. */
void weft_failover_note_break(struct weft_peer *peer);

/* These two are about the main link's dial, and need no paths. */
void weft_failover_note_answer(struct weft_peer *peer);
void weft_failover_note_failure(struct weft_peer *peer, int cause);

#endif
