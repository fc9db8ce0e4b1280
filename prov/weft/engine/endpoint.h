/* An endpoint to the engine: a port, and the receives and messages that await each other. */
#ifndef WEFT_ENDPOINT_H
#define WEFT_ENDPOINT_H

#include "engine/domain.h"
#include "engine/posted.h"
#include "engine/unexpected.h"

/* The default of FI_OPT_MIN_MULTI_RECV, which is also ofi_rxm's. */
#define WEFT_MIN_MULTI_RECV ((size_t)16 << 10)

struct weft_inbox {
	struct weft_posted posted;
	struct weft_unexpected unexpected;
};

struct weft_endpoint {
	struct weft_port port;
	struct weft_domain *domain;
	uint64_t caps;
	size_t min_multi_recv;
	bool min_multi_recv_set;      /* by the application */
	struct weft_inbox inboxes[2]; /* untagged, tagged */

	size_t stored; /* what unexpected messages cost */
	bool warned;   /* that the budget is spent */
	struct weft_list claimed;
	struct weft_hash claims; /* the same, by context */
	struct weft_hash offers; /* unclaimed, by the sender's id */

	struct weft_list node;
	uint64_t closing_since;
	bool draining;
};

/* endpoint is zeroed, but for its caps. */
void weft_endpoint_init(struct weft_endpoint *endpoint, struct weft_domain *domain,
			const struct fi_info *info);
/* It must have been drained. */
void weft_endpoint_fini(struct weft_endpoint *endpoint);

/* Cancels one receive or transmission with this context, if there is one. Returns as fi_cancel. */
int weft_endpoint_cancel(struct weft_endpoint *endpoint, const void *context);

static inline struct weft_endpoint *weft_endpoint_of(const struct weft_peer *peer)
{
	return weft_owner(peer->port, struct weft_endpoint, port);
}

static inline struct weft_inbox *weft_endpoint_inbox(struct weft_endpoint *endpoint,
						     unsigned envelope_flags)
{
	return &endpoint->inboxes[envelope_flags & WEFT_FRAME_TAGGED];
}

#endif
