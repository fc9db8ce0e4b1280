/*
 * What all of our fid objects have in common. Throughout api/ no lock is held on entry: a call
 * checks its arguments, takes the worker's lock, and delegates.
 */
#ifndef WEFT_OBJECT_H
#define WEFT_OBJECT_H

#include <stdatomic.h>
#include <stdbool.h>

#include <rdma/fabric.h>
#include <rdma/fi_errno.h>

/* Returns -FI_ENOSYS. It reads no argument, so it can fill any unsupported slot of an ops table. */
ssize_t weft_refuse(void);
#define WEFT_REFUSED ((void *)weft_refuse)

#define WEFT_FID_OPS(close_call, bind_call, control_call, open_call)                        \
	{                                                                                   \
		.size = sizeof(struct fi_ops), .close = (close_call), .bind = (bind_call),  \
		.control = (control_call), .ops_open = (open_call), .ops_set = WEFT_REFUSED \
	}

static inline void weft_fid_init(struct fid *fid, size_t fclass, void *context, struct fi_ops *ops)
{
	*fid = (struct fid){ .fclass = fclass, .context = context, .ops = ops };
}

/*
 * Copies up to *room bytes of a result, and sets *room to its full size. Returns 0 or
 * -FI_ETOOSMALL.
 */
int weft_copy_out(void *to, size_t *room, const void *from, size_t size);

#endif
