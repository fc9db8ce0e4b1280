/*
 * fid_cq: the application's side of a completion queue. A queue has a part for each worker whose
 * endpoints report to it, and reading a part makes progress on that worker.
 */
#ifndef WEFT_FID_CQ_H
#define WEFT_FID_CQ_H

#include "api/caller.h"
#include "api/fid_domain.h"
#include "api/waitable.h"
#include "storage/cq_ring.h"

/* The completions of one worker's endpoints. That worker's lock covers it. */
struct weft_cq_part {
	struct weft_worker *worker;
	struct weft_cq queue;
	size_t entry_size; /* a copy of the queue's */
	unsigned skipped;  /* reads in a row that have not polled the transports */
};

struct weft_fid_cq {
	struct fid_cq fid;
	struct weft_waitable waitable;
	struct weft_cq_part *_Atomic sole; /* its part, while it has exactly one */
	size_t entry_size;                 /* bytes in an entry of the application's format */
	struct weft_fid_domain *domain;
	atomic_uint turn; /* with several parts, the index of the worker whose part is read first */
	atomic_uint signals, answered;   /* calls of fi_cq_signal, and how many have ended a wait */
	_Atomic enum weft_caller reader; /* who reads the queue; looked up at the first error */
	struct weft_cq_part *parts[WEFT_WORKERS_MAX]; /* by worker, for those in waitable.workers */
	struct weft_lock error_lock;                  /* covers error_data */
	_Alignas(8) char error_data[WEFT_ERR_DATA_SIZE]; /* err_data of the last error read */
};

int weft_cq_open(struct fid_domain *domain, struct fi_cq_attr *attr, struct fid_cq **cq,
		 void *context);

/*
 * Returns the ring to which a worker's endpoints write, and makes it on first use. NULL without
 * memory. The domain's lock must be held.
 */
struct weft_cq *weft_cq_attach(struct weft_fid_cq *cq, struct weft_worker *worker);

/* The part of the worker with this index, or NULL. */
static inline struct weft_cq_part *weft_cq_part_at(const struct weft_fid_cq *cq, unsigned index)
{
	return cq->waitable.workers >> index & 1 ? cq->parts[index] : NULL;
}

static inline struct weft_fid_cq *weft_cq(struct fid_cq *fid)
{
	return weft_owner(fid, struct weft_fid_cq, fid);
}

/*
 * What fi_cq_read returns when an error entry is next: -FI_EAVAIL, or for an MPI library and an
 * entry without a context, that entry's error.
 */
ssize_t weft_cq_announce_error(struct weft_fid_cq *cq);
/* fi_cq_readerr and fi_cq_strerror, in cq_error.c. */
ssize_t weft_cq_read_error(struct fid_cq *fid, struct fi_cq_err_entry *result, uint64_t flags);
const char *weft_cq_strerror(struct fid_cq *fid, int cause, const void *data, char *text,
			     size_t room);

#endif
