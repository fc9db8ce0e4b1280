/*
 * A simulated process: the resources that it has taken, and which of its allocations are to fail.
 * os.c charges the provider's allocations to the current one.
 */
#ifndef SIM_PROCESS_H
#define SIM_PROCESS_H

#include <sys/types.h>

#include "world/host.h"
#include "world/world.h"

/* The system calls of the shared-memory transport that can fail, as bits. */
enum sim_call {
	SIM_CALL_LISTEN = 1 << 0,
	SIM_CALL_CONNECT = 1 << 1,
	SIM_CALL_ACCEPT = 1 << 2,
	SIM_CALL_INVITE = 1 << 3, /* the acceptor's first send */
	SIM_CALL_SEND = 1 << 4,   /* of a greeting */
	SIM_CALL_RECEIVE_FILE = 1 << 5,
	SIM_CALL_OPEN_SET = 1 << 6,
	SIM_CALL_ADD_TO_SET = 1 << 7,
	SIM_CALL_OPEN_FILE = 1 << 8,
	SIM_CALL_MAP = 1 << 9,
	SIM_CALL_COMMIT = 1 << 10,    /* of a bell, or the first pages of a ring */
	SIM_CALL_GROW = 1 << 11,      /* the commit of a ring's further pages */
	SIM_CALL_COPY = 1 << 12,      /* process_vm_readv */
	SIM_CALL_LIFELINES = 1 << 13, /* set_robust_list, when a domain opens */
};

#define SIM_CALLS 14

struct sim_process {
	struct sim_process *previous;
	char name[16];
	struct sim_host *host;

	/*
	 * A dead process sends nothing. Its waits advance private_time, and not the world's clock.
	 */
	bool dead;
	uint64_t private_time;
	uint64_t suspended_until;
	bool lacks_tokens; /* verbs: it stands for version 1.0, which sends without them */
	bool has_checksum; /* it has FI_OFI_WEFT_CHECKSUM set */
	unsigned refusals; /* how many of the next dials its host refuses */
	/*
	 * tcp: how many of its next read replies fault, and how many thousandths of each are sent
	 * first.
	 */
	unsigned reply_faults, sent_before_fault;

	/* Who it is to the other processes of its host. */
	unsigned user;
	bool has_user_namespace; /* it calls itself user 0, whoever it is */
	unsigned pid_namespace;  /* from 0 all processes have ids; from another, only its own */
	pid_t pid;
	bool pid_is_reused; /* once it is dead, a stranger has its id */
	uint32_t processor; /* as weft_shm_processor gives it */
	/*
	 * The calls that always fail, and how many in a thousand of the others do. These are not
	 * denials: the core is still there, so they excuse no failed operation.
	 */
	unsigned forbidden, call_failure_rate;
	/* Until then, these of SIM_CALL_CONNECT and SIM_CALL_SEND find the kernel's queues full. */
	unsigned busy_calls;
	uint64_t busy_until;

	size_t bytes; /* of heap and mapped pages */
	size_t blocks;
	size_t core_objects;
	size_t threads;               /* not yet joined */
	size_t descriptors, mappings; /* of the shared-memory transport */

	/*
	 * Its limits; to meet one excuses no failure. weft_os_descriptor_limit tells the first, of
	 * which the application takes a part. Nothing tells how many queue pairs it can still make.
	 */
	size_t descriptor_limit, descriptors_taken, queue_pair_limit;
	size_t sockets, queue_pairs; /* of the core's endpoints */
	/* verbs: the bytes that its registrations and queues pin, and its ulimit -l. */
	size_t locked, lock_limit;
	size_t counted_as_pinned; /* the sum of weft_os_count_pinned */
	const void *unforked;     /* the pages that it has last kept from its children */
	unsigned shortages;       /* how often it has met a limit */

	/* Connections that it has dialed or accepted and not yet closed, of the core or local. */
	size_t connections, most_connections;
	size_t budget; /* more connections fail the test; 0 is no limit */

	uint64_t requests;            /* for memory, registrations and core objects, so far */
	uint64_t failing_request;     /* the number of one request that fails, from 1; or 0 */
	unsigned denial_rate;         /* how many in a thousand of the others fail */
	uint64_t out_of_memory_until; /* all requests fail before then */
	unsigned pinning_denial_rate; /* verbs: the same rate for registrations alone */
	unsigned denials;             /* requests that have failed so far */
};

/* The process on whose behalf the provider is being called. */
extern struct sim_process *sim_current;
extern struct sim_process *sim_newest_process;

/* It lasts until the world closes. */
struct sim_process *sim_process_open(struct sim_host *host, const char *name, ...)
	__attribute__((format(printf, 2, 3)));

/* The process, dead or alive, that was given this id; or NULL. */
struct sim_process *sim_process_find(pid_t pid);

/* Fails the test unless the process has given back all that it took. */
void sim_process_check_empty(const struct sim_process *process);

/* Counts a request of the current process, and tells whether it is granted. */
bool sim_process_request(const char *what);

/* Whether the current process has room for one more. If not, they count a shortage. */
bool sim_process_has_descriptor(void);
bool sim_process_has_queue_pair(void);

/* Adds to the current process's locked bytes. If its limit forbids that, counts a shortage. */
bool sim_process_lock(size_t bytes);

/* Counts a new connection of the current process against its budget. */
void sim_process_add_connection(void);

#endif
