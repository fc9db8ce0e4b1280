/*
 * The registration of an op's memory with its peer's transport. Where that pins pages, registering
 * and deregistering are jobs, which run without the worker's lock.
 */
#ifndef WEFT_REGISTRATION_H
#define WEFT_REGISTRATION_H

#include "peer/op.h"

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
	uint64_t access;                  /* FI_READ or FI_REMOTE_READ */
	struct iovec iov[WEFT_IOV_LIMIT]; /* a copy of the op's, since the op may end meanwhile */
	void *mrs[WEFT_IOV_LIMIT];        /* the transport's handle per element */
	struct weft_range ranges[WEFT_IOV_LIMIT]; /* how a peer reads each element */
};

/*
 * Registers the op's memory, unless that has been tried. Returns as a step does. Once it is not
 * blocked, weft_registration_count says whether it worked; if not, the data must be copied.
 */
enum weft_blocker weft_registration_acquire(struct weft_op *op, uint64_t access);

/* Deregisters the op's memory, which revokes its keys. Harmless if the op has no registration. */
void weft_registration_release(struct weft_op *op);

static inline bool weft_registration_is_pending(const struct weft_op *op)
{
	return op->registration && op->registration->pending;
}

/* How many elements of the op's memory are registered: all or none. */
static inline size_t weft_registration_count(const struct weft_op *op)
{
	return op->registration && !op->registration->pending ? op->registration->count : 0;
}

#endif
