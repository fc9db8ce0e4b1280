/* Sets up and frees an endpoint together with its matching queues, and cancels its operations. */
#ifndef WEFT_MATCHER_H
#define WEFT_MATCHER_H

#include "peer/endpoint.h"

/* The default of FI_OPT_MIN_MULTI_RECV, which is also ofi_rxm's. */
#define WEFT_MIN_MULTI_RECV ((size_t)16 << 10)

/* endpoint is zeroed, but for its caps. */
void weft_matcher_init(struct weft_endpoint *endpoint, struct weft_worker *worker,
		       const struct fi_info *info);
/* The endpoint must have been drained; see progress/close.h. */
void weft_matcher_fini(struct weft_endpoint *endpoint);

/* Cancels one receive or transmission with this context, if there is one. Returns as fi_cancel. */
int weft_matcher_cancel(struct weft_endpoint *endpoint, const void *context);

/* The tagged or the untagged matching queues, according to a message's flags. */
static inline struct weft_inbox *weft_matcher_inbox(struct weft_endpoint *endpoint,
						    unsigned envelope_flags)
{
	return &endpoint->matcher.inboxes[envelope_flags & WEFT_FRAME_TAGGED];
}

#endif
