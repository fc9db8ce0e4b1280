/* fid_cq. */
#ifndef WEFT_FID_CQ_H
#define WEFT_FID_CQ_H

#include "api/caller.h"
#include "api/fid_domain.h"
#include "api/waitable.h"
#include "storage/cq_ring.h"

struct weft_fid_cq {
	struct fid_cq fid;
	struct weft_waitable waitable;
	struct weft_fid_domain *domain;
	struct weft_cq queue;
	size_t entry_size;
	unsigned skipped;                /* reads that have made no progress */
	atomic_uint signals, answered;   /* calls of fi_cq_signal, and how many have ended a wait */
	_Atomic enum weft_caller reader; /* found out at the first error */
	_Alignas(8) char error_data[WEFT_ERR_DATA_SIZE]; /* of the last error that was read */
};

int weft_cq_open(struct fid_domain *domain, struct fi_cq_attr *attr, struct fid_cq **cq,
		 void *context);

#endif
