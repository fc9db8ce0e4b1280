/*
 * The registration of an op's memory with its peer's transport. Where that pins pages, registering
 * and deregistering are jobs, which run without the worker's lock; and memory that comes with its
 * region's descriptor uses that region's pin instead.
 */
#ifndef WEFT_REGISTRATION_H
#define WEFT_REGISTRATION_H

#include "peer/op.h"
#include "worker/pin.h"

struct weft_registration {
	struct weft_job job;
	struct weft_worker *worker;
	struct weft_transport *transport;
	struct weft_op *op;               /* NULL once the op has let go of it */
	void (*resume)(struct weft_op *); /* called when the job ends; by default wakes the peer */
	bool pending;                     /* a job is registering, and owns the members below */
	uint8_t wanted;                   /* elements of iov */
	uint8_t count;                    /* elements registered: all, or none after a failure */
	uint32_t link;                    /* the id of the link that it is for */
	uint64_t access;                  /* as for weft_transport_ops.register_memory */
	struct weft_pin *pin; /* what it uses or waits for, in place of mrs of its own; or NULL */
	bool pin_only;        /* it fails if the pin does */
	struct iovec iov[WEFT_IOV_LIMIT]; /* a copy of the op's, since the op may end meanwhile */
	struct weft_gpu gpus[WEFT_IOV_LIMIT];     /* where each element is */
	void *mrs[WEFT_IOV_LIMIT];                /* the transport's handle per element */
	struct weft_range ranges[WEFT_IOV_LIMIT]; /* how a peer reads each element */
};

/*
 * Registers the op's memory, unless that has been tried. Returns as a step does. Once it is not
 * blocked, weft_registration_count says whether it worked; if not, the data must be copied.
 */
enum weft_blocker weft_registration_acquire(struct weft_op *op, uint64_t access);

/* The same, but only by the pin of the op's region. On success that is op->registration->pin. */
enum weft_blocker weft_registration_acquire_pin(struct weft_op *op, uint64_t access);

/* Whether a read into the op's memory needs a registration. Only a card's can reach a GPU. */
static inline bool weft_registration_is_needed(const struct weft_op *op,
					       const struct weft_transport *transport)
{
	return transport->needs_local_mr || op->on_gpu;
}

/* Sets op->stripe, if it is not set. False without memory. */
bool weft_registration_open_stripe(struct weft_op *op);
/* As weft_registration_acquire, for a rail's side link, into op->stripe->registrations. */
enum weft_blocker weft_registration_acquire_side(struct weft_op *op, unsigned rail,
						 uint64_t access);
/* Deregisters the op's memory everywhere, which revokes its keys, and frees op->stripe. */
void weft_registration_release(struct weft_op *op);

static inline bool weft_registration_is_pending(const struct weft_op *op)
{
	return op->registration && op->registration->pending;
}

/* How many elements of memory are registered: all or none. registration may be NULL. */
static inline size_t weft_registration_elements(const struct weft_registration *registration)
{
	return registration && !registration->pending ? registration->count : 0;
}

/* The same, of the op's registration for the main link. */
static inline size_t weft_registration_count(const struct weft_op *op)
{
	return weft_registration_elements(op->registration);
}

#endif
