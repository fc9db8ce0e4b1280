/*
 * The simulated kernel under the shared-memory transport: this directory stands in for
 * transport/shm/system.c. This is what a test sees of it. Each sim_host is a network namespace, and
 * struct sim_process holds what differs between its processes. A use of a closed descriptor, of
 * another process's, or of a shared page that has no memory, fails the test.
 */
#ifndef SIM_LOCAL_H
#define SIM_LOCAL_H

#include <sys/queue.h>

#include "world/process.h"

struct weft_lifelines;

/* The longest message on a socket. */
#define SIM_MESSAGE_MAX 128

/* A memory file. Every process that maps it gets the same pages at the same address. */
struct sim_file {
	LIST_ENTRY(sim_file) entry; /* in sim_local.files */
	struct sim_process *creator;
	uint8_t *pages;
	size_t size;
	size_t committed;    /* bytes that have memory */
	bool *is_committed;  /* by page */
	unsigned references; /* descriptors, mappings and messages */
	LIST_HEAD(, sim_mapping) mappings;
	struct weft_lifelines *lifelines; /* whose list has its first word; or NULL */
};

/* A connection between two sockets. */
struct sim_pair {
	struct sim_pair *previous;
	struct sim_socket *dialer, *acceptor;
	bool has_ended; /* it has been reset, or one end is closed or dead */
};

struct sim_local {
	/* How often, in a thousand, a greeting lags its connect, as when the dialer is preempted.
	 */
	unsigned lag_rate;
	/* Pages without memory can be read, as zeros. A hostile peer can lead a reader to them. */
	bool has_readable_holes;
	/* A bell has been garbled or a knock lost, so a service thread may sleep on unread rings.
	 */
	bool may_miss_wakes;

	/* Sees each message before it is sent, with SIM_MESSAGE_MAX of room. Returns its new size.
	 */
	size_t (*tamper)(uint8_t *bytes, size_t size, struct sim_file **files);
	/* Runs in a single copy, before the range with this index. */
	void (*copying)(size_t range);

	struct sim_pair *newest;
	LIST_HEAD(, sim_file) files; /* newest first */
	uint64_t knocks;             /* so far, of all processes */
	uint64_t stranger_reads;     /* single copies that have met a reused process id */
};

extern struct sim_local sim_local;

/* Call both between sim_world_open and sim_world_close. */
void sim_local_open(void);
void sim_local_close(void);

/* The number of connections that have been accepted, and have not ended. */
unsigned sim_local_connections_up(void);
/* Both ends read what has been sent, and then the end, as after shutdown(2). */
void sim_pair_reset(struct sim_pair *pair);
void sim_local_reset_all(void);

/* The thread that holds the lifelines has ended. */
void sim_lifelines_cut(const struct weft_lifelines *lifelines);
/* Ends the sockets and the lifelines of a process that is being killed. */
void sim_local_kill(struct sim_process *process);
/*
 * Call this when a dead process is about to run, which it must, to close its objects. Whatever it
 * then writes to a shared file is undone as it unmaps the file. No other process may run meanwhile.
 */
void sim_local_quarantine(struct sim_process *process);

/* The bytes of all memory files that have memory. */
size_t sim_local_memory(void);
/* The bell of the process's first worker that has one, or NULL. */
struct sim_file *sim_local_bell(const struct sim_process *process);
bool sim_file_is_mapped(const struct sim_file *file, const struct sim_process *process);
/* Writes to a file as a hostile peer may: anywhere, and whether or not the pages have memory. */
void sim_file_write(struct sim_file *file, size_t offset, const void *bytes, size_t size);

/* Whether fd is a set of sockets that is readable. */
bool sim_set_is_readable(int fd);

#endif
