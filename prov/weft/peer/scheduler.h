/* Moves a peer's waiting work onto its link. */
#ifndef WEFT_SCHEDULER_H
#define WEFT_SCHEDULER_H

#include "peer/peer.h"

/* Takes steps from the peer's queues until each is empty or blocked, and sends the packets. */
void weft_scheduler_run(struct weft_peer *peer);

/* Runs the queues of the peers that are ready. */
static inline void weft_scheduler_run_ready(struct weft_worker *worker)
{
	struct weft_list *node;

	while (weft_unlikely(node = weft_list_pop(&worker->ready)))
		weft_scheduler_run(weft_owner(node, struct weft_hot, ready)->peer);
}

/* What a peer's timer does: late acknowledgements, retries, deadlines, and freeing it. */
void weft_scheduler_on_timer(struct weft_peer *peer);

#endif
