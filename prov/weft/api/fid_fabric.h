/*
 * fid_fabric. It holds no object of the core's: each worker opens the core's fabric for itself.
 * Needs no lock.
 */
#ifndef WEFT_FID_FABRIC_H
#define WEFT_FID_FABRIC_H

#include "api/object.h"
#include "util/list.h"

struct weft_fid_fabric {
	struct fid_fabric fid;
	struct fi_fabric_attr attr;  /* as opened, with our own copies of the two names */
	atomic_size_t users;         /* open domains, EQs and wait sets, which block fi_close */
	struct weft_list registered; /* in the registry's list of open fabrics */
};

int weft_fabric_open(struct fi_fabric_attr *attr, struct fid_fabric **fabric, void *context);

#endif
