/*
 * fid_mr: memory registration. Only regions with remote access enter the domain's table, and none
 * is registered with a core. No transfer needs a memory descriptor.
 */
#ifndef WEFT_FID_MR_H
#define WEFT_FID_MR_H

#include <rdma/fi_domain.h>

extern struct fi_ops_mr weft_mr_ops;

/* The domain's control call: maps and unmaps raw keys. */
int weft_mr_map_control(struct fid *domain, int command, void *arg);

#endif
