/* The counters of fi_ext_weft.h, added up. */
#ifndef WEFT_STATS_H
#define WEFT_STATS_H

#include "peer/peer.h"

/* Adds the peer's stored counters to sum, but not those of its link, stream or state. */
void weft_stats_add_counted(struct fi_weft_counters *sum, const struct weft_peer *peer);
/* Adds all the counters of the peer, or of its holder if it is an alias. */
void weft_stats_add_peer(struct fi_weft_counters *sum, const struct weft_peer *peer);
/* Adds the counters of all the endpoint's peers, freed ones included. */
void weft_stats_add_endpoint(struct fi_weft_counters *sum, const struct weft_endpoint *endpoint);

/* Logs one line for each of the endpoint's peers, and one for the total. */
void weft_stats_log(const struct weft_endpoint *endpoint);
/* With FI_OFI_WEFT_COUNTERS=1, logs the line of a peer that is freed before its endpoint closes. */
void weft_stats_log_leaver(const struct weft_peer *peer);

/* Adds the bytes that the peer's present link has carried to the counters of its transport. */
void weft_stats_add_link(struct fi_weft_counters *sum, const struct weft_peer *peer);

#endif
