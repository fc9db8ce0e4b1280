/*
 * The transport over a core provider (verbs, tcp or net): one fabric, domain, completion queue and
 * event queue, shared by all the links of a worker. The files of this folder are the only callers
 * of the core, and make up for its defects. Throughout, the worker's lock must be held.
 */
#ifndef WEFT_CORE_H
#define WEFT_CORE_H

#include <stdatomic.h>

#include <rdma/fi_endpoint.h>

#include "discovery/traits.h"
#include "transport/core/cm_queue.h"
#include "transport/core/listener_set.h"
#include "transport/core/trailer.h"
#include "transport/transport.h"
#include "util/idmap.h"

#define WEFT_SOCKET_HINTS 4

/* The most listeners that may use the core's own event queue; see listener.h. */
#define WEFT_SHARING_LISTENERS 4

struct weft_core_link;
struct weft_rx_buffer;

/* What a struct weft_work stands for. It is the context of everything that is posted to the core.
 */
enum weft_work_kind {
	WEFT_WORK_SEND,
	WEFT_WORK_READ,
	WEFT_WORK_RECEIVE,
};

/* The shared receive context, and the buffers that are posted to it. */
struct weft_srx {
	struct fid_ep *ep;       /* NULL if each link has buffers of its own */
	struct weft_list posted; /* in the order in which the core takes them */
	struct weft_list taken;  /* overtaken by a later one: still filling, or lost with a link */
	struct weft_rx_buffer *spent; /* the last one used, to be posted again at the next poll */
	size_t posted_count;
	size_t taken_count;
	size_t wanted; /* posted buffers, for the present number of links */
	size_t limit;  /* on posted and taken ones together */
};

struct weft_core {
	struct weft_transport transport;

	/* The data path. */
	struct fid_cq *cq;
	bool bypasses_kernel; /* sending and polling make no system call */
	size_t inject_size;   /* packets up to this size are injected, and have no completion */
	size_t sends;         /* packets and reads in flight, on all links */
	size_t send_limit;    /* their share of the completion queue */
	struct weft_srx srx;
	struct weft_work *rescued, *last_rescued; /* completions read early, to be handled first */
	struct weft_idmap links;                  /* the open ones, by the id that packets carry */
	struct weft_pool receives;                /* of struct weft_rx_buffer */
	struct weft_pool reads;                   /* of struct weft_core_read */
	struct weft_traits traits;

	/* Links that are coming and going. */
	struct weft_list failed;    /* links whose failure has yet to be reported */
	struct weft_list opening;   /* dials whose fi_endpoint a thread is calling */
	struct weft_list unopened;  /* dials that wait for such a thread */
	struct weft_list accepting; /* accepts whose queue pair a job is making */
	size_t openers;             /* threads for the list opening */
	size_t link_count; /* open links, and closed ones whose work has yet to come back */
	size_t link_limit; /* that the completion queue has room for */

	/* Listeners. */
	struct weft_list listeners;            /* those with an event queue of their own */
	struct weft_listener_set listener_set; /* the file descriptors of those queues */
	size_t unwatched;                      /* listeners whose queue has no file descriptor */
	size_t sharing_left;                   /* further listeners that may use the queue cm */
	struct weft_list sharing;              /* open listeners that do */
	struct fid_pep *retired[WEFT_SHARING_LISTENERS]; /* of closed ones that did */
	size_t retired_count;

	struct fi_info *info; /* the core's offer that was opened */
	struct fid_fabric *fabric;
	struct fid_domain *domain;
	struct weft_cm_queue cm;             /* the connection events of all links */
	int cq_fd;                           /* or -1 */
	int socket_hints[WEFT_SOCKET_HINTS]; /* where new sockets are likely to be, latest first */
	_Atomic uint64_t next_key;           /* to request for a registration */
	struct weft_trailers trailers;
};

static inline struct weft_core *weft_core_of(const struct weft_transport *transport)
{
	return weft_owner(transport, struct weft_core, transport);
}

/* As weft_cause_of_error, knowing that a device runs out of locked memory first. */
int weft_core_cause(const struct weft_core *core, int error, enum fi_weft_cause otherwise);

/*
 * Defers pthread_cancel before a send or a poll. On a card neither reaches a cancellation point, so
 * the instructions are saved.
 */
static inline void weft_core_guard_data(struct weft_core *core)
{
	if (!core->bypasses_kernel)
		weft_cancel_defer(&core->transport.context->guard);
}

/* The descriptor to pass to the core with registered memory. mr may be NULL. */
static inline void *weft_core_mr_desc(const struct fid_mr *mr)
{
	return mr ? mr->mem_desc : NULL;
}

#endif
