/*
 * fid_eq: the events that the application writes, and the results of asynchronous fi_av_insert and
 * fi_mr_reg calls. Each queue takes its own lock, so the caller needs none.
 */
#ifndef WEFT_FID_EQ_H
#define WEFT_FID_EQ_H

#include <rdma/fi_eq.h>

struct weft_fid_eq;

int weft_eq_open(struct fid_fabric *fabric, struct fi_eq_attr *attr, struct fid_eq **eq,
		 void *context);

/*
 * Stores the EQ fid in *place, and keeps it from being closed until weft_eq_release. Returns
 * -FI_EINVAL if *place is already set, or fid is not an EQ of ours.
 */
int weft_eq_bind(struct weft_fid_eq **place, struct fid *fid);
/* Undoes weft_eq_bind. eq may be NULL. */
void weft_eq_release(struct weft_fid_eq *eq);

/* Adds an event, or with a positive error an error entry. Returns 0 or -FI_ENOMEM. */
int weft_eq_announce(struct weft_fid_eq *eq, uint32_t type, const struct fi_eq_entry *entry,
		     int error);

#endif
