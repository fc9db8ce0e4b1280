/*
 * Posting and waiting, the same for every provider. Messages leave from fabric->outgoing and land
 * in fabric->incoming. Receives are tagged and directed, with an ignore mask, as MPI posts them;
 * bare connections have no tags and match in order.
 */
#ifndef BENCH_TRANSFER_H
#define BENCH_TRANSFER_H

#include "fabric.h"

/* The state of one wait; starts zeroed. */
struct patience {
	unsigned empty_polls;
	double idle_since;
};

void transfer_receive(struct fabric *fabric, size_t route, size_t size, uint64_t tag);
void transfer_send(struct fabric *fabric, size_t route, size_t size, uint64_t tag);
/* Sends instead, if size is more than the provider injects. */
void transfer_inject(struct fabric *fabric, size_t route, size_t size, uint64_t tag);

/* Waits for that many receives, and for all sends. */
void transfer_wait(struct fabric *fabric, size_t receives);

/* Reads the completion queue once, and returns the number of completions. */
size_t transfer_progress(struct fabric *fabric);

/* As transfer_progress, but gives up when nothing has completed for too long. */
void transfer_poll(struct fabric *fabric, struct patience *patience);

/* Fills the outgoing buffer with the pattern for this size, and wipes the incoming one. */
void transfer_prepare(struct fabric *fabric, size_t size);
/* Gives up unless the incoming buffer holds that pattern, and whole messages of that size came. */
void transfer_verify(struct fabric *fabric, size_t size);

#endif
