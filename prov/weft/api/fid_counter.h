/* fid_cntr: the application's side of a completion counter, which reads, sets and waits for it. */
#ifndef WEFT_FID_COUNTER_H
#define WEFT_FID_COUNTER_H

#include "api/fid_domain.h"
#include "api/waitable.h"
#include "storage/counter.h"

struct weft_counts {
	_Atomic uint64_t successes;
	_Atomic uint64_t errors;
};

struct weft_fid_counter {
	struct fid_cntr fid;
	struct weft_waitable waitable;
	struct weft_fid_domain *domain;
	struct weft_counter counter; /* the values, which endpoints and regions add to */
	struct weft_counts seen; /* the values that reads and waits have shown the application */
	/* The values at the last fi_poll, or as the application set them. */
	struct weft_counts polled;
};

int weft_counter_open(struct fid_domain *domain, struct fi_cntr_attr *attr,
		      struct fid_cntr **counter, void *context);

/* Undoes the binding of a counter to an endpoint or a region. counter may be NULL. */
static inline void weft_counter_release(struct weft_counter *counter)
{
	if (counter)
		weft_owner(counter, struct weft_fid_counter, counter)->waitable.users--;
}

#endif
