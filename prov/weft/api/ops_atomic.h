/* fi_atomic(3). */
#ifndef WEFT_OPS_ATOMIC_H
#define WEFT_OPS_ATOMIC_H

#include <rdma/fi_atomic.h>

int weft_atomic_query(struct fid_domain *domain, enum fi_datatype datatype, enum fi_op op,
		      struct fi_atomic_attr *attr, uint64_t flags);

#endif
