/*
 * Warnings for a user whose job is in danger: the peer, the cause, and what to try. They appear at
 * any log level, once an hour for each cause in a domain. Repeats are ordinary warnings.
 */
#ifndef WEFT_WARNING_H
#define WEFT_WARNING_H

#include "peer/peer.h"

void weft_warn_silence(struct weft_peer *peer, int cause);
void weft_warn_no_route(struct weft_peer *peer, int cause);
/* A resource limit of this process kept us from accepting the peer, which is told "busy". */
void weft_warn_not_accepted(struct weft_peer *peer, int cause);
/*
 * failed counts the operations that failed, and completed the sends that were reported as complete
 * but never acknowledged.
 */
void weft_warn_given_up(struct weft_peer *peer, int cause, size_t failed, size_t completed);

#endif
