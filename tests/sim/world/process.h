/*
 * A simulated process: the resources that it has taken, and which of its allocations are to fail.
 * os.c charges the provider's allocations to the current one.
 */
#ifndef SIM_PROCESS_H
#define SIM_PROCESS_H

#include "world/host.h"
#include "world/world.h"

struct sim_process {
	char name[16];
	struct sim_host *host;

	/*
	 * A dead process sends nothing. Its waits advance private_time, and not the world's clock.
	 */
	bool dead;
	uint64_t private_time;
	uint64_t suspended_until;
	unsigned refusals; /* how many of the next dials its host refuses */
	/*
	 * tcp: how many of its next read replies fault, and how many thousandths of each are sent
	 * first.
	 */
	unsigned reply_faults, sent_before_fault;

	size_t bytes; /* of heap and mapped pages */
	size_t blocks;
	size_t core_objects;
	size_t threads; /* not yet joined */

	uint64_t requests;            /* for memory, registrations and core objects, so far */
	uint64_t failing_request;     /* the number of one request that fails, from 1; or 0 */
	unsigned denial_rate;         /* how many in a thousand of the others fail */
	uint64_t out_of_memory_until; /* all requests fail before then */
	unsigned pinning_denial_rate; /* verbs: the same rate for registrations alone */
	unsigned denials;             /* requests that have failed so far */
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
