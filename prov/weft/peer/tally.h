/* The counters of fi_ext_weft.h, added up. */
#ifndef WEFT_TALLY_H
#define WEFT_TALLY_H

#include "peer/peer.h"

/* These add to sum. The first leaves out what is read off the peer's state, and its mirror. */
void weft_tally_counted(struct fi_weft_counters *sum, const struct weft_peer *peer);
void weft_tally_peer(struct fi_weft_counters *sum, const struct weft_peer *peer);
void weft_tally_port(struct fi_weft_counters *sum, const struct weft_port *port);

/* Logs one line for each of the port's peers, and one for the total. */
void weft_tally_log(const struct weft_port *port);

#endif
