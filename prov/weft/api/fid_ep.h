/*
 * fid_ep: the application's side of an endpoint, and the argument checks that its transfers share.
 */
#ifndef WEFT_FID_EP_H
#define WEFT_FID_EP_H

#include <rdma/fi_endpoint.h>

#include "api/attr.h"
#include "api/fid_av.h"
#include "peer/endpoint.h"
#include "peer/op.h"
#include "util/iov.h"

/* Programs pass capability bits along with an operation's flags, and other providers let them. */
#define WEFT_IDLE_FLAGS \
	(FI_MSG | FI_TAGGED | FI_RMA | FI_ATOMIC | FI_SEND | FI_RECV | FI_READ | FI_WRITE)
#define WEFT_TRANSMIT_FLAGS \
	(FI_COMPLETION | FI_INJECT | FI_MORE | FI_FENCE | FI_REMOTE_CQ_DATA | WEFT_LEVEL_FLAGS)

struct weft_fid_cq;

/* The flags of one direction's calls. */
struct weft_direction {
	_Atomic uint64_t usual; /* for calls without a flags argument: defaults | forced */
	uint64_t forced;        /* FI_COMPLETION unless it is selective; WEFT_MAY_BE_ON_GPU */
	uint64_t defaults;      /* op_flags, as the application set them */
};

struct weft_fid_ep {
	struct fid_ep fid;
	struct weft_direction tx, rx;
	_Atomic uint64_t inject_flags; /* the operation flags of fi_inject and its variants */
	struct weft_endpoint endpoint; /* the part that the layers below api/ use */
	struct weft_fid_domain *domain;
	bool takes_descriptors; /* mr_mode makes the application pass valid desc arrays */
	uint64_t needs;         /* the capabilities that call for a CQ */
	/* The bound queues; it writes to its worker's part of each. */
	struct weft_fid_cq *cqs[WEFT_BINDINGS];
	struct weft_fid_av *av;     /* the bound address vector, or NULL */
	struct weft_fid_eq *eq;     /* the bound event queue, or NULL; it gets no events */
	union weft_sockaddr source; /* where to listen; no family means the domain's address */
};

extern struct fi_ops_msg weft_msg_ops;
extern struct fi_ops_tagged weft_tagged_ops;
extern struct fi_ops_rma weft_rma_ops;
extern struct fi_ops_atomic weft_atomic_ops;
extern struct fi_ops_ep weft_ep_ops;
extern struct fi_ops_cm weft_name_ops;

int weft_ep_open(struct fid_domain *domain, struct fi_info *info, struct fid_ep **ep,
		 void *context);

/* Sets the address to listen at. False if it is not an address of the domain's family. */
bool weft_ep_set_source(struct weft_fid_ep *ep, const void *sockaddr, size_t size);

/*
 * Takes the domain's lock and the worker's, for a call that may come before the endpoint is placed.
 * The domain's lock keeps another thread from moving the endpoint meanwhile.
 */
static inline void weft_ep_enter(struct weft_fid_ep *ep)
{
	weft_domain_lock(&ep->domain->shared);
	weft_worker_enter(ep->endpoint.worker);
}

static inline void weft_ep_leave(struct weft_fid_ep *ep)
{
	weft_worker_leave(ep->endpoint.worker);
	weft_domain_unlock(&ep->domain->shared);
}

/*
 * Places the endpoint on its worker, unless it is placed, and attaches its queues and counters.
 * Call it inside weft_ep_enter; the worker's lock that is held moves with the endpoint. Returns 0
 * or -FI_ENOMEM.
 */
int weft_ep_place(struct weft_fid_ep *ep);
/* Calls weft_ep_place, and opens the listener if there is none. Returns 0 or a negative error. */
int weft_ep_listen(struct weft_fid_ep *ep);
/* Recomputes tx.usual, rx.usual and inject_flags. Needs weft_ep_enter once the endpoint is open. */
void weft_ep_derive_flags(struct weft_fid_ep *ep);
/* FI_GETOPSFLAG and FI_SETOPSFLAG. Needs weft_ep_enter. */
int weft_ep_control_flags(struct weft_fid_ep *ep, int command, uint64_t *flags);

int weft_ep_get_option(fid_t ep, int level, int name, void *value, size_t *size);
int weft_ep_set_option(fid_t ep, int level, int name, const void *value, size_t size);

int weft_ep_bind(struct fid *ep, struct fid *other, uint64_t flags);
/* Releases everything that weft_ep_bind has bound, when the endpoint closes. */
void weft_ep_unbind(struct weft_fid_ep *ep);
/* fi_open_ops, which gives the counters of fi_ext_weft.h. */
int weft_ep_open_ops(struct fid *ep, const char *name, uint64_t flags, void **ops, void *context);

static inline struct weft_fid_ep *weft_ep(struct fid_ep *fid)
{
	return weft_owner(fid, struct weft_fid_ep, fid);
}

static inline struct weft_fid_ep *weft_ep_of(struct fid *fid)
{
	return weft_owner(fid, struct weft_fid_ep, fid.fid);
}

static inline uint64_t weft_ep_tx_flags(struct fid_ep *fid)
{
	return atomic_load_explicit(&weft_ep(fid)->tx.usual, memory_order_relaxed);
}

static inline uint64_t weft_ep_rx_flags(struct fid_ep *fid)
{
	return atomic_load_explicit(&weft_ep(fid)->rx.usual, memory_order_relaxed);
}

static inline uint64_t weft_ep_inject_flags(struct fid_ep *fid)
{
	return atomic_load_explicit(&weft_ep(fid)->inject_flags, memory_order_relaxed);
}

/* Turns the flags given to a call into its operation's. False if one of them is not allowed. */
static inline bool weft_direction_admits(const struct weft_direction *direction, uint64_t allowed,
					 uint64_t *flags)
{
	bool admitted = !(*flags & ~(allowed | WEFT_IDLE_FLAGS));

	*flags = (*flags & allowed) | direction->forced;
	return admitted;
}

/*
 * weft_direction_admits for a transmit call. FI_FENCE with FI_MATCH_COMPLETE is refused: it would
 * promise that earlier eager sends have been matched, which their sender never learns.
 */
static inline bool weft_ep_admits_transmit(struct fid_ep *fid, uint64_t *flags)
{
	return !(*flags & FI_FENCE && *flags & FI_MATCH_COMPLETE) &&
	       weft_direction_admits(&weft_ep(fid)->tx, WEFT_TRANSMIT_FLAGS, flags);
}

/*
 * The array of memory descriptors that a call was given, or NULL if it may not be read. Before
 * API 1.22 a program need not initialize that pointer, unless mr_mode has FI_MR_LOCAL or
 * FI_MR_HMEM. Only an RDMA device gains from descriptors.
 */
static inline void **weft_ep_descriptors(struct fid_ep *fid, void **desc)
{
	return weft_ep(fid)->takes_descriptors ? desc : NULL;
}

/* Checks the application's vector, and sets *size to its length. Returns 0 or a negative error. */
static inline int weft_ep_measure(const struct iovec *iov, size_t count, size_t *size)
{
	if (weft_unlikely(count > WEFT_IOV_LIMIT || (count && !iov)))
		return -FI_EINVAL;
	for (size_t i = 0; i < count; i++) {
		if (weft_unlikely(!iov[i].iov_base && iov[i].iov_len))
			return -FI_EINVAL;
	}
	*size = weft_iov_size(iov, count);
	return weft_unlikely(count > 1 && *size == SIZE_MAX) ? -FI_EMSGSIZE : 0;
}

/*
 * Sets the size and the CQ data flag of a request whose other fields are set, and checks it.
 * Returns 0 or a negative error.
 */
static inline int weft_ep_prepare(struct weft_tx_request *request)
{
	int ret = weft_ep_measure(request->iov, request->count, &request->size);

	if (request->flags & FI_REMOTE_CQ_DATA)
		request->envelope.flags |= WEFT_FRAME_CQ_DATA;
	if (weft_unlikely(!ret && request->flags & FI_INJECT && request->size > WEFT_INJECT_SIZE))
		return -FI_EMSGSIZE;
	return ret;
}

#endif
