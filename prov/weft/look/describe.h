/*
 * Writes the facts of endpoints and peers as the items of a look; weft_top(1) lists them, and draws
 * the conclusions. Nothing here sends anything, walks a long list, or shows a payload, remote CQ
 * data, an address in memory or a key. The worker's lock must be held.
 */
#ifndef WEFT_DESCRIBE_H
#define WEFT_DESCRIBE_H

#include "peer/peer.h"
#include "wire/look_format.h"

/* Where a slice of a look is written, and when it began. */
struct weft_slice {
	struct weft_items items;
	const struct weft_worker *worker;
	uint64_t system_now; /* on the system's clock */
	uint64_t now;        /* on the worker's */
};

/* An endpoint's counters, which grow as its peers are described. */
struct weft_totals {
	struct fi_weft_counters counters;
	struct fi_weft_rail_counters rails[WEFT_RAILS_MAX];
};

/* What comes before the peers: who it is, and its oldest receives and unexpected messages. */
void weft_describe_endpoint(struct weft_slice *slice, const struct weft_endpoint *endpoint);
/* The peer must not be an alias. */
void weft_describe_peer(struct weft_slice *slice, const struct weft_peer *peer);
/*
 * Whether to send the peer a link probe now. The next look then sees whether its process answers,
 * or only its host, or neither. The heartbeat would take 10 s to show the first, and 40 the rest.
 */
bool weft_describe_wants_probe(const struct weft_slice *slice, const struct weft_peer *peer);

void weft_totals_begin(struct weft_totals *totals, const struct weft_endpoint *endpoint);
void weft_totals_add(struct weft_totals *totals, const struct weft_peer *peer);
/* What comes after the peers: the rails and the counters. */
void weft_describe_totals(struct weft_slice *slice, const struct weft_endpoint *endpoint,
			  const struct weft_totals *totals);

#endif
