/*
 * What a domain's service thread does between two sleeps: it makes progress on the workers that the
 * application leaves alone, and sends frames that have been corked for too long. The simulator runs
 * this too. Only the service thread calls these, without any lock.
 */
#ifndef WEFT_SERVICE_H
#define WEFT_SERVICE_H

#include "worker/worker.h"

/* Gives one worker a turn, whatever the application is doing. */
void weft_service_serve(struct weft_worker *worker);

/*
 * Gives a turn to each worker that needs one. Returns until when the thread may sleep, on the
 * system's clock: 0, a time or WEFT_NEVER. It must also wake for the domain's wake_fd, and for the
 * file descriptors in each watch that is listening, whose readable flag it then sets.
 */
uint64_t weft_service_step(struct weft_domain *domain);

#endif
