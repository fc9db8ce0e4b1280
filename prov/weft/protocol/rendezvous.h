/* The sending side of a message that waits for its receive: an offer, and its cancellation. */
#ifndef WEFT_RENDEZVOUS_H
#define WEFT_RENDEZVOUS_H

#include "peer/op.h"

/*
 * Sends the offer, and returns as a step does. The op is then a source. by_choice says that the
 * message could have been sent whole; see weft_rendezvous_is_quicker.
 */
enum weft_blocker weft_rendezvous_step(struct weft_op *op, bool by_choice);

/* If op is an offer, asks its receiver to drop it. Returns 0 or -FI_ENOMEM. */
int weft_rendezvous_cancel(struct weft_op *op);

/*
 * Whether a message that may be sent whole is better offered, because its link reads it sooner. The
 * receiver fetches such an offer at once, matched or not. An application that asks for no
 * completion may count on its data being copied within the call.
 */
static inline bool weft_rendezvous_is_quicker(const struct weft_peer *peer, size_t size,
					      uint64_t flags)
{
	const struct weft_params *params = &peer->worker->params;
	const struct weft_transport_ops *ops = weft_peer_carrier(peer)->ops;

	return ops->prefers_read && ops->prefers_read(peer->hot->link, size) &&
	       flags & FI_COMPLETION && !(flags & FI_INJECT) && params->zero_copy &&
	       params->eager_limit == WEFT_PARAM_AUTO &&
	       peer->endpoint->state == WEFT_ENDPOINT_ENABLED;
}

#endif
