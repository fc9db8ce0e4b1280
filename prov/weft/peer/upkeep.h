/*
 * Looks after a peer's other paths while the active one works, and there is traffic. It dials side
 * links for long transfers and closes those that stall, probes failed paths until they are back,
 * and returns the stream to the best path. peer/failover.c calls it.
 */
#ifndef WEFT_UPKEEP_H
#define WEFT_UPKEEP_H

#include "peer/paths.h"

void weft_upkeep_review(struct weft_peer *peer);
/* When that is next needed, or WEFT_NEVER. */
uint64_t weft_upkeep_due(const struct weft_peer *peer);

/* Whether long transfers may use the path's side link. */
static inline bool weft_upkeep_is_usable(const struct weft_path *path)
{
	return path->state == WEFT_SIDE_UP && !path->failed && !path->link->failure;
}

#endif
