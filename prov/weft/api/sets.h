/* Waiting for several objects: fi_trywait, wait sets and poll sets. */
#ifndef WEFT_SETS_H
#define WEFT_SETS_H

#include <rdma/fi_domain.h>

int weft_trywait(struct fid_fabric *fabric, struct fid **fids, int count);
int weft_wait_set_open(struct fid_fabric *fabric, struct fi_wait_attr *attr, struct fid_wait **set);
int weft_poll_set_open(struct fid_domain *domain, struct fi_poll_attr *attr, struct fid_poll **set);

#endif
