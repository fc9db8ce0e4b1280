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

/* Values of weft_work.kind. A struct weft_work is the context of everything posted to the core. */
enum weft_work_kind {
	WEFT_WORK_SEND,
	WEFT_WORK_READ,
	WEFT_WORK_RECEIVE,
	WEFT_WORK_LAST, /* never posted: it follows a closed link's last completion */
};

/* The shared receive context, and the buffers that are posted to it. */
struct weft_srx {
	struct fid_ep *ep;       /* NULL if each link has buffers of its own */
	struct weft_list posted; /* in the order in which the core takes them */
	/* Skipped by a later completion: still filling, or lost with a link. */
	struct weft_list taken;
	struct weft_rx_buffer *spent; /* the last buffer used, to be reposted at the next poll */
	size_t posted_count;
	size_t wanted; /* the target for posted_count, given the links and their tokens */
	size_t limit;  /* the most for posted_count */

	/* The rest is a device's. */
	size_t lent;  /* the links' tokens beyond the least; see tokens.h */
	size_t spare; /* the most for lent */
	/* How many of the posted buffers closed links may have taken, and the most that is assumed.
	 */
	size_t doubtful, doubtful_limit;
	struct weft_rx_buffer *witness; /* once the device has passed it, nothing is doubtful */
	struct weft_list suspects;      /* taken before the present audit began; see rx_buffer.h */
	struct weft_list evicted;       /* out of surplus slabs, and freed at the next trim */
	size_t unheard;                 /* links for which that audit waits */
};

struct weft_core {
	struct weft_transport transport;

	/* The data path. */
	struct fid_cq *cq;
	bool bypasses_kernel;  /* sending and polling make no system call */
	bool sends_pass_reads; /* packets and reads must take turns; see turns.h */
	size_t inject_size;    /* tcp: packets up to this size are injected, with no completion */
	size_t sends;          /* packets and reads in flight, on all links */
	size_t send_limit;     /* the most sends that the completion queue has room for */
	size_t receive_size;   /* of a receive buffer: the longest packet, and a checksum */
	struct weft_srx srx;
	struct weft_work *rescued, *last_rescued; /* see weft_core_rescue_completions */
	struct weft_pool receives;                /* of struct weft_rx_buffer */
	struct weft_pool reads;                   /* of struct weft_core_read */
	struct weft_traits traits;                /* how this core differs from others */

	/* A device's links, by their tokens. */
	struct weft_list borrowers; /* those with more than the least, in their turns for review */
	size_t borrower_count;
	struct weft_list owing; /* those that may have to send a token packet */

	/* Links that are coming and going. */
	struct weft_list failed;    /* links whose failure has yet to be reported */
	struct weft_list opening;   /* dials for which a thread is calling fi_endpoint */
	struct weft_list unopened;  /* dials that wait for a thread to call fi_endpoint */
	struct weft_list accepting; /* accepts whose queue pair a job is making */
	size_t openers;             /* threads running, one for each dial in opening */
	size_t open_links;          /* links that have not been closed */
	size_t link_count; /* open links, and closed ones whose work has yet to come back */
	size_t unanswered; /* a device's dials that are under way; see refusals.h */
	size_t link_limit; /* the most links that the completion queue has room for */

	/* Listeners. */
	struct weft_list listeners;            /* listeners with an event queue of their own */
	struct weft_listener_set listener_set; /* the file descriptors of those queues */
	size_t unwatched;                      /* listeners whose queue has no file descriptor */
	size_t sharing_left;                   /* how many more listeners may share cm */
	struct weft_list sharing;              /* open listeners that share cm */
	struct weft_list stale;                /* listeners that must bind their address again */
	uint64_t rebind_at;                    /* when they next try, on the system's clock */
	/* Left by closed listeners; see listener.h. */
	struct fid_pep *retired[WEFT_SHARING_LISTENERS];
	size_t retired_count;

	struct fi_info *info; /* the core's offer that was opened */
	struct fid_fabric *fabric;
	struct fid_domain *domain;
	struct weft_cm_queue cm; /* the connection events of all links */
	int cq_fd;               /* the wait object of cq, or -1 */
	/* Likely file descriptors of new sockets, latest first. */
	int socket_hints[WEFT_SOCKET_HINTS];
	size_t lock_limit;             /* a device's: weft_os_lock_limit when it was opened */
	size_t queue_bytes;            /* what its completion queue and srx pin, roughly */
	_Atomic uint64_t next_key;     /* requested_key for the next registration */
	bool gone;                     /* its device has been removed */
	struct weft_transport_ops ops; /* a further rail sends differently */
	/* Once it has started checking, what ops.send was before; else NULL. See checked.h. */
	enum weft_post (*send_unchecked)(struct weft_link *link, struct weft_packet *packet);
	struct weft_trailers trailers; /* only with unreliable_reads */
};

static inline struct weft_core *weft_core_of(const struct weft_transport *transport)
{
	return weft_owner(transport, struct weft_core, transport);
}

/* As weft_cause_of_error, but over verbs ENOMEM under a memlock limit means locked memory. */
int weft_core_cause(const struct weft_core *core, int error, enum fi_weft_cause otherwise);

/*
 * Call it with an error of the core's, of either sign. If that shows that the device has been
 * removed, this rail is given up for good.
 */
void weft_core_check_removal(struct weft_core *core, int error);

/*
 * Defers pthread_cancel before a send or a poll. With kernel bypass neither reaches a cancellation
 * point, so the cost is saved.
 */
static inline void weft_core_guard_data(struct weft_core *core)
{
	if (!core->bypasses_kernel)
		weft_thread_cancel_defer(&core->transport.runtime->guard);
}

/* The memory descriptor (desc) to pass to the core. mr may be NULL. */
static inline void *weft_core_mr_desc(const struct fid_mr *mr)
{
	return mr ? mr->mem_desc : NULL;
}

#endif
