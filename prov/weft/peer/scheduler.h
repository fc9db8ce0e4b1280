/* Runs a peer's pending queues and its timer: this is what moves waiting work onto the link. */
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

/* The peer's timer: sends delayed acknowledgements, retries, acts on deadlines, and may free it. */
void weft_scheduler_on_timer(struct weft_peer *peer);

#endif
