/* Moves a peer's waiting work onto its link. */
#ifndef WEFT_PUMP_H
#define WEFT_PUMP_H

#include "peer/peer.h"

void weft_pump(struct weft_peer *peer);

/* Pumps the peers that are ready. */
static inline void weft_pump_ready(struct weft_hub *hub)
{
	struct weft_list *node;

	while (weft_unlikely(node = weft_list_pop(&hub->ready)))
		weft_pump(weft_owner(node, struct weft_peer, ready));
}

/* What a peer's timer does: late acknowledgements, retries, deadlines, and freeing it. */
void weft_pump_visit(struct weft_peer *peer);

#endif
