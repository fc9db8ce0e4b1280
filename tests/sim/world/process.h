/*
 * A simulated process: whose turn it is, what it has taken from the system, and
 * which request for more is to fail. os.c gives the provider its system calls from this.
 */
#ifndef SIM_PROCESS_H
#define SIM_PROCESS_H

#include "world/host.h"
#include "world/world.h"

struct sim_process {
	char name[16];
	struct sim_host *host;

	/* Nothing that a dead process does reaches the world, and it waits on a private clock. */
	bool dead;
	uint64_t private_time;
	uint64_t suspended_until;
	unsigned refusals; /* dials that its host is yet to refuse */
	/* tcp: read replies whose source is yet to fault, and the thousandths of each that leave.
	 */
	unsigned reply_faults, sent_before_fault;

	size_t bytes; /* of heap and mapped pages */
	size_t blocks;
	size_t core_objects;
	size_t threads; /* not yet joined */

	uint64_t requests;        /* for memory, registrations and core objects, so far */
	uint64_t failing_request; /* the one to fail, from 1 */
	unsigned scarcity;        /* in a thousand, how many others fail */
	uint64_t famine_until;    /* all of them fail before then */
	unsigned pinning_scarcity;
	unsigned denials;
};

/* The process on whose behalf the provider is being called. */
extern struct sim_process *sim_current;

/* It lasts until the world closes. */
struct sim_process *sim_process_open(struct sim_host *host, const char *name, ...)
	__attribute__((format(printf, 2, 3)));

/* Fails the test unless the process has given back all that it took. */
void sim_process_check_empty(const struct sim_process *process);

/* Counts a request of the current process, and tells whether it is granted. */
bool sim_process_request(const char *what);

#endif
