/* Runs a peer's pending queues and its timer: this is what moves waiting work onto the link. */
#ifndef WEFT_SCHEDULER_H
#define WEFT_SCHEDULER_H

#include "peer/peer.h"

/* Takes steps from the peer's queues until each is empty or blocked, and sends the packets. */
void weft_scheduler_run(struct weft_peer *peer);

/* The slow path of weft_scheduler_run_ready. */
void weft_scheduler_run_all(struct weft_worker *worker);

/* Runs the queues of the peers that are ready. */
static inline void weft_scheduler_run_ready(struct weft_worker *worker)
{
	if (weft_unlikely(worker->runtime.deferred & WEFT_DEFERRED_READY))
		weft_scheduler_run_all(worker);
}

/* The peer's timer: sends delayed acknowledgements, retries, acts on deadlines, and may free it. */
void weft_scheduler_on_timer(struct weft_peer *peer);

#endif
