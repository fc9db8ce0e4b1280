/* fid_cntr. */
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
	struct weft_counter counter;
	struct weft_counts seen;   /* what the application is known to know */
	struct weft_counts polled; /* at the last fi_poll, or as the application changed them */
};

int weft_counter_open(struct fid_domain *domain, struct fi_cntr_attr *attr,
		      struct fid_cntr **counter, void *context);

static inline void weft_counter_release(struct weft_counter *counter)
{
	if (counter)
		weft_owner(counter, struct weft_fid_counter, counter)->waitable.users--;
}

#endif
