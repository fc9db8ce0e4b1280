/* fid_eq: the application's own events, and those of asynchronous insertions and registrations. */
#ifndef WEFT_FID_EQ_H
#define WEFT_FID_EQ_H

#include <rdma/fi_eq.h>

struct weft_fid_eq;

int weft_eq_open(struct fid_fabric *fabric, struct fi_eq_attr *attr, struct fid_eq **eq,
		 void *context);

/* Makes *place hold fid. Returns -FI_EINVAL if it holds one, or fid is no EQ of ours. */
int weft_eq_bind(struct weft_fid_eq **place, struct fid *fid);
/* eq may be NULL. */
void weft_eq_release(struct weft_fid_eq *eq);

/* Adds an event, or with a positive error an error entry. Returns 0 or -FI_ENOMEM. */
int weft_eq_announce(struct weft_fid_eq *eq, uint32_t type, const struct fi_eq_entry *entry,
		     int error);

#endif
