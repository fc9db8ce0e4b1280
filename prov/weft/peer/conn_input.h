/* Sums a peer and its work up, as the input of the state machine of peer/conn_fsm.h. */
#ifndef WEFT_CONN_INPUT_H
#define WEFT_CONN_INPUT_H

#include "peer/peer.h"

/* Whether work depends on the peer, and would fail if the peer were given up. */
bool weft_connect_is_pending(const struct weft_peer *peer);
/* Whether a closing endpoint has more to deliver to the peer than a goodbye. */
bool weft_connect_must_deliver(const struct weft_peer *peer);
/* Fills in the state machine's input from the peer's present state. */
void weft_connect_describe(const struct weft_peer *peer, struct weft_conn_input *input);

#endif
