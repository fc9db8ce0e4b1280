/*
 * Before Linux 5.12, fork makes pinned pages copy-on-write. The parent's next write then moves it
 * to a copy, while the device goes on with the old page. Our own slabs are kept out of the child
 * for that reason, but the driver's queues and the application's buffers are safe only if
 * libibverbs was told so before its first use. Needs no lock.
 */
#ifndef WEFT_FORK_H
#define WEFT_FORK_H

/* A device has been opened. If a fork is unsafe, the process's first one prints a warning. */
void weft_fork_watch(void);

#endif
