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

/*
 * These go to route 0, and count as sends. Like a message, the data moves from one side's outgoing
 * buffer to the other's incoming one. A write completes when it has been delivered.
 */
void transfer_read(struct fabric *fabric, size_t size);
void transfer_write(struct fabric *fabric, size_t size);
/* Adds the first 64-bit word of outgoing to that of the peer's incoming, and fetches into ours. */
void transfer_fetch_add(struct fabric *fabric);

/* Waits for that many receives, and for all sends. */
void transfer_wait(struct fabric *fabric, size_t receives);
/* The same, but asleep in poll(2) whenever fi_trywait allows it. */
void transfer_wait_asleep(struct fabric *fabric, size_t receives);

/* Reads the completion queue once, and returns the number of completions. */
size_t transfer_progress(struct fabric *fabric);

/* As transfer_progress, but gives up when nothing has completed for too long. */
void transfer_poll(struct fabric *fabric, struct patience *patience);

/* For a loop that waits in some other way: call it each time that nothing has happened. */
void transfer_keep_waiting(struct fabric *fabric, struct patience *patience);

/* Fills the outgoing buffer with the pattern for this size, and wipes the incoming one. */
void transfer_prepare(struct fabric *fabric, size_t size);
/* Gives up unless the incoming buffer holds that pattern, and whole messages of that size came. */
void transfer_verify(struct fabric *fabric, size_t size);

#endif
