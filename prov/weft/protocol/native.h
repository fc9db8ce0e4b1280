/*
 * Native reads and writes: those that the target's RDMA device serves under a lease, with no work
 * for the target's process. They are posted in chunks, within the link's limit on bytes in flight.
 * They move the application's registered memory, or if they are short and it has no pin, a stage.
 */
#ifndef WEFT_NATIVE_H
#define WEFT_NATIVE_H

#include "peer/op.h"

/*
 * Starts a read or write under the lease, and returns as a step does. If it turns out that the op
 * must go in software, it is blocked, and its peer's queues run again.
 */
enum weft_blocker weft_native_start(struct weft_op *op, struct weft_lease *lease);

/* Handles the completion of one of its chunks. */
void weft_native_take_chunk(const struct weft_read *chunk);

#endif
