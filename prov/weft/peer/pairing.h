/*
 * Which of our rails goes with which of a peer's. A *path* is one rail of each side. Each rail has
 * at most one *partner*: the rail of the other side that is most likely on the same network. Pure
 * functions, which give both sides the same pairs.
 */
#ifndef WEFT_PAIRING_H
#define WEFT_PAIRING_H

#include <stddef.h>

#include "config/limits.h"
#include "wire/rail_addr.h"

#define WEFT_NO_RAIL UINT8_MAX

/* Indexes into our rails and the peer's. The first of each is the one at the endpoint's name. */
struct weft_pair {
	uint8_t local, remote;
};

static inline bool weft_pair_equal(struct weft_pair a, struct weft_pair b)
{
	return a.local == b.local && a.remote == b.remote;
}

/* Whether one could dial the other at all: they have the same kind of core, and address family. */
bool weft_pairing_fits(const struct weft_rail_addr *a, const struct weft_rail_addr *b);
/* Whether they fit, and their addresses agree over the usual length of a network's prefix. */
bool weft_pairing_is_one_network(const struct weft_rail_addr *a, const struct weft_rail_addr *b);
/*
 * Sets partners[i] to the partner of ours[i], or to WEFT_NO_RAIL. names_meet says that the first
 * rails are known to reach each other, which counts for more than a short common prefix.
 */
void weft_pairing_match(const struct weft_rail_addr *ours, size_t our_count,
			const struct weft_rail_addr *theirs, size_t their_count, bool names_meet,
			uint8_t partners[WEFT_RAILS_MAX]);

#endif
