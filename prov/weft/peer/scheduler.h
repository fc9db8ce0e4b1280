/* Moves a peer's waiting work onto its link. */
#ifndef WEFT_SCHEDULER_H
#define WEFT_SCHEDULER_H

#include "peer/peer.h"

void weft_scheduler_run(struct weft_peer *peer);

/* Pumps the peers that are ready. */
static inline void weft_scheduler_run_ready(struct weft_worker *worker)
{
	struct weft_list *node;

	while (weft_unlikely(node = weft_list_pop(&worker->ready)))
		weft_scheduler_run(weft_owner(node, struct weft_peer, ready));
}

/* What a peer's timer does: late acknowledgements, retries, deadlines, and freeing it. */
void weft_scheduler_on_timer(struct weft_peer *peer);

#endif
