/* The calls of fi_atomic(3): they check their arguments, and pass one form to send/transmit.h. */
#ifndef WEFT_OPS_ATOMIC_H
#define WEFT_OPS_ATOMIC_H

#include <rdma/fi_atomic.h>

/* fi_query_atomic. */
int weft_atomic_query(struct fid_domain *domain, enum fi_datatype datatype, enum fi_op op,
		      struct fi_atomic_attr *attr, uint64_t flags);

#endif
