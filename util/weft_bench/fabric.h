/*
 * One process's libfabric objects, opened with the same hints for every provider. RDM endpoints and
 * bare MSG connections both appear as numbered routes, so a test has one loop for the two.
 * A call that fails gives the trial up.
 */
#ifndef BENCH_FABRIC_H
#define BENCH_FABRIC_H

#include <rdma/fabric.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include "job.h"

enum {
	WINDOW = 64
}; /* messages in flight before a reply is awaited */

struct name {
	size_t length;
	char bytes[FI_NAME_MAX];
};

struct route {
	struct fid_ep *endpoint;
	fi_addr_t address;
};

union context {
	struct fi_context2 provider_part;
	union context *next_free;
};

/* What a test needs beyond messages. With any of these, every provider gets registered buffers. */
enum fabric_need {
	NEED_REGION = 1 << 0, /* the registration alone */
	NEED_RMA = 1 << 1,
	NEED_ATOMICS = 1 << 2,
	NEED_AUTO_PROGRESS = 1 << 3,
	NEED_WAIT_FD = 1 << 4, /* a completion queue that poll(2) can wait for */
	NEED_REMOTE_ACCESS = NEED_RMA | NEED_ATOMICS,
};

/* A side's two buffers, as the other side must name them in RMA and atomic calls. */
struct remote_buffers {
	uint64_t key;
	uint64_t outgoing, incoming; /* addresses or offsets, whichever the provider takes */
};

struct fabric_plan {
	const char *provider;
	const char *address; /* NULL lets the provider choose */
	bool bare;
	bool thread_safe; /* ask for FI_THREAD_SAFE in place of FI_THREAD_DOMAIN */
	unsigned needs;   /* enum fabric_need */
	size_t routes;
	size_t largest_message;
	size_t most_pending; /* operations posted and not yet completed */
};

struct fabric {
	struct fi_info *info;
	struct fid_fabric *handle;
	struct fid_domain *domain;
	struct fid_cq *cq;
	struct fid_av *av;        /* RDM only */
	struct fid_eq *eq;        /* bare only */
	struct fid_pep *listener; /* bare only */
	struct fid_mr *region;    /* if the provider asks for one, or the test has needs */
	void *descriptor;
	struct remote_buffers peer; /* of route 0, with NEED_REMOTE_ACCESS */
	int wait_fd;                /* with NEED_WAIT_FD */
	bool bare;
	bool borrows_domain; /* info, handle, domain and av belong to another struct fabric */
	uint64_t next_key;   /* for the next memory region in the domain */

	struct fid_ep **endpoints;
	size_t endpoint_count;
	struct route *routes;

	uint8_t *outgoing, *incoming;
	union context *contexts, *unused_contexts, *free_contexts;
	size_t pending_sends; /* RMA and atomic operations count too */
	uint64_t received_bytes;
	size_t unclaimed_receives; /* completed, and not yet waited for */

	double stall_seconds;
	bool shares_cpu;             /* with the process that it waits for */
	void (*while_waiting)(void); /* called now and then during a long wait; may be NULL */
};

/* The caller sets the last three members itself. */
void fabric_open(struct fabric *fabric, const struct fabric_plan *plan);

/* Opens another completion queue, with its own buffers, in the RDM domain of owner. */
void fabric_open_shared(struct fabric *fabric, const struct fabric_plan *plan,
			struct fabric *owner);

/* The owner of a shared domain must be closed last. */
void fabric_close(struct fabric *fabric);

/* Opens an RDM endpoint, or the one listener that all bare connections share. */
struct fid_ep *fabric_add_endpoint(struct fabric *fabric, struct name *name);

fi_addr_t fabric_insert(struct fabric *fabric, const struct name *name);

/* What the other side must know to reach this one's buffers. */
struct remote_buffers fabric_expose(const struct fabric *fabric);

/* The two ends of a bare connection. Both return once it is established. */
struct fid_ep *fabric_connect(struct fabric *fabric, const struct name *name);
struct fid_ep *fabric_accept(struct fabric *fabric);

#endif
