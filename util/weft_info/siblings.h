/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The trial within the host: two child processes, which are siblings as the ranks of a job are,
 * pass one long message. The provider's counters then tell which way it went.
 */
#ifndef INFO_SIBLINGS_H
#define INFO_SIBLINGS_H

#include <stdbool.h>

struct sibling_trial {
	char failure[256]; /* empty if the message arrived */
	bool shared_memory, single_copy;

	/* To explain a "no": the errors of the calls that the provider depends on, or 0. */
	int socket_error;       /* listening on an abstract unix socket */
	int file_error;         /* memfd_create */
	int own_read_error;     /* process_vm_readv of the caller's own memory */
	int sibling_read_error; /* process_vm_readv of the sibling's */
};

/*
 * Forks the two, which then wait. Call it before any libfabric call, whose threads and devices do
 * not survive a fork.
 */
void siblings_start(void);
/* Lets them run, with the first offer and the environment that they were forked with. */
struct sibling_trial siblings_try(void);
/* Ends them, whether or not they have run. */
void siblings_stop(void);

#endif
