/* The counters of fi_ext_weft.h, added up. */
#ifndef WEFT_STATS_H
#define WEFT_STATS_H

#include "peer/peer.h"

/* These add to sum. The first leaves out what is read off the peer's state. */
void weft_stats_add_counted(struct fi_weft_counters *sum, const struct weft_peer *peer);
void weft_stats_add_peer(struct fi_weft_counters *sum, const struct weft_peer *peer);
void weft_stats_add_endpoint(struct fi_weft_counters *sum, const struct weft_endpoint *endpoint);

/* Logs one line for each of the endpoint's peers, and one for the total. */
void weft_stats_log(const struct weft_endpoint *endpoint);

#endif
