/*
 * What one of our domains holds of the core provider: its fabric, domain, queues and buffer pools,
 * shared by every link. Throughout link/ the domain's lock must be held, and nothing calls upward:
 * a fault is noted on its link and comes back later as an event.
 */
#ifndef WEFT_CORE_H
#define WEFT_CORE_H

#include <rdma/fi_endpoint.h>

#include "config/params.h"
#include "diag/cause.h"
#include "discovery/traits.h"
#include "transport/core/cm_queue.h"
#include "transport/core/doorbell.h"
#include "util/idmap.h"
#include "util/list.h"
#include "util/pool.h"
#include "util/thread_cancel.h"
#include "wire/frame.h"

#define WEFT_PACKET_CLASSES 4
#define WEFT_SOCKET_HINTS 4

struct weft_rx_buffer;
struct weft_link;
struct weft_listener;

enum weft_work_kind {
	WEFT_WORK_RECEIVE,
	WEFT_WORK_SEND,
	WEFT_WORK_READ,
};

/* The context of whatever is posted to the core. It outlives its link's close, until drained. */
struct weft_work {
	struct weft_link *link; /* NULL in the shared receive context, or when not posted */
	enum weft_work_kind kind;
	/* Its completion, if that has been rescued: a length, or a cause below zero. */
	int32_t result;
	struct weft_work *next_rescued;
};

/* The shared receive context, if there is one. */
struct weft_srx {
	struct fid_ep *ep;
	struct weft_list posted;      /* in the order that the core takes them */
	struct weft_list taken;       /* overtaken by a later one, so filling or lost with a link */
	struct weft_rx_buffer *spent; /* to be posted again at the next poll */
	size_t posted_count;
	size_t taken_count;
	size_t wanted;
	size_t limit;
};

struct weft_core {
	struct fid_cq *cq;
	struct weft_cancel_guard guard; /* of the lock's holder, before it calls the core */
	bool bypasses_kernel;           /* sending and polling make no system call */
	struct weft_traits traits;
	size_t inject_size; /* packets up to this size need no completion */
	size_t packet_size;
	size_t sends; /* and reads, in flight on all links */
	size_t send_limit;
	struct weft_srx srx;
	struct weft_work *rescued, *last_rescued; /* completed before what is in the queue */
	struct weft_idmap links;
	struct weft_pool receives;
	struct weft_pool reads;
	struct weft_pool packets[WEFT_PACKET_CLASSES];

	struct weft_list failed;                /* links whose failure nobody has been told of */
	struct weft_list opening;               /* dials that a thread is opening */
	struct weft_list unopened;              /* and those that wait for a thread */
	struct weft_list listeners;             /* those with an event queue of their own */
	struct weft_listener *sharing_listener; /* the one that uses the domain's, or NULL */
	struct fid_pep *shared_pep;             /* its passive endpoint, which outlives it */
	size_t openers;
	size_t unwatched;  /* listeners without a descriptor */
	size_t handshakes; /* links not yet established */
	size_t link_count; /* closed ones too, until drained */
	size_t link_limit;

	struct fi_info *info;
	struct fid_fabric *fabric;
	struct fid_domain *domain;
	struct weft_cm_queue cm;
	struct weft_doorbell doorbell;
	int cq_fd;
	int socket_hints[WEFT_SOCKET_HINTS]; /* where new sockets are likely to be, latest first */
	uint64_t next_key;
};

/* info is the application's. */
int weft_core_open(struct weft_core *core, const struct fi_info *info,
		   const struct weft_params *params);
/* Every link and listener must be closed. */
void weft_core_close(struct weft_core *core);

/* Gives idle pool memory back. Returns whether a later call may free more. */
bool weft_core_trim(struct weft_core *core);

/* As weft_cause_of_error, knowing that a device runs out of locked memory first. */
int weft_core_cause(const struct weft_core *core, int error, enum fi_weft_cause otherwise);

/* Before a send or a poll. On a card these reach no cancellation point, and every instruction
 * counts. */
static inline void weft_core_guard_data(struct weft_core *core)
{
	if (!core->bypasses_kernel)
		weft_cancel_defer(&core->guard);
}

/* Whether local buffers must be registered. */
static inline bool weft_core_needs_local_mr(const struct weft_core *core)
{
	return core->info->domain_attr->mr_mode & FI_MR_LOCAL;
}

/* Registers the application's memory, for one operation. range says how a peer reads it. */
struct fid_mr *weft_core_register(struct weft_core *core, const struct iovec *memory,
				  uint64_t access, struct weft_range *range);
void weft_core_deregister(struct fid_mr *mr);

/* mr may be NULL. */
static inline void *weft_core_mr_desc(const struct fid_mr *mr)
{
	return mr ? mr->mem_desc : NULL;
}

/* Prepares the core's descriptors for a sleep. False if there is something to read first. */
bool weft_core_arm(struct weft_core *core);

#endif
