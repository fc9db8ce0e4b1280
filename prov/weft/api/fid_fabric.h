/* fid_fabric. It holds nothing of the core's: each domain opens a fabric of its own there. */
#ifndef WEFT_FID_FABRIC_H
#define WEFT_FID_FABRIC_H

#include "api/object.h"
#include "util/list.h"

struct weft_fid_fabric {
	struct fid_fabric fid;
	struct fi_fabric_attr attr;
	atomic_size_t users;
	struct weft_list registered;
};

int weft_fabric_open(struct fi_fabric_attr *attr, struct fid_fabric **fabric, void *context);

#endif
