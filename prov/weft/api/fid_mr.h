/* fid_mr. Only regions that peers may reach are kept; no call needs a descriptor. */
#ifndef WEFT_FID_MR_H
#define WEFT_FID_MR_H

#include <rdma/fi_domain.h>

extern struct fi_ops_mr weft_mr_ops;

/* The domain's control call: maps and unmaps raw keys. */
int weft_mr_map_control(struct fid *domain, int command, void *arg);

#endif
