/* Matches new receives against unexpected messages, and new messages against posted receives. */
#ifndef WEFT_MATCH_H
#define WEFT_MATCH_H

#include "receive/receive.h"

/* What the application asks to receive. */
struct weft_rx_request {
	const struct iovec *iov;
	void *const *desc; /* the application's memory descriptor for each element; or NULL */
	size_t count;      /* elements in iov */
	size_t size;       /* bytes in iov */
	fi_addr_t addr;    /* the source to match, or FI_ADDR_UNSPEC */
	uint64_t tag;
	uint64_t ignore;
	void *context;
	uint64_t flags; /* the operation's, and FI_MSG or FI_TAGGED */
};

/*
 * Checks that the endpoint can receive, and sets *from to the peer at addr, or to NULL for any
 * source. Returns 0 or a negative error.
 */
static weft_inline int weft_match_admit(struct weft_endpoint *endpoint, fi_addr_t addr,
					struct weft_peer **from)
{
	if (weft_unlikely(endpoint->state != WEFT_ENDPOINT_ENABLED))
		return -FI_EOPBADSTATE;
	if (weft_unlikely(!endpoint->bindings[WEFT_BINDING_RECEIVE].cq))
		return -FI_ENOCQ;
	*from = NULL;
	if (addr == FI_ADDR_UNSPEC || !(endpoint->caps & FI_DIRECTED_RECV))
		return 0;
	*from = weft_endpoint_slot(endpoint, addr);
	return weft_likely(*from) ? 0 : weft_endpoint_resolve(endpoint, addr, from);
}

/* Makes a receive from a request, without posting it. Returns NULL without memory. */
static weft_inline struct weft_receive *weft_match_open(struct weft_endpoint *endpoint,
							const struct weft_rx_request *request,
							struct weft_peer *from)
{
	struct weft_receive *receive =
		weft_receive_open(endpoint, request->context, request->flags);

	if (weft_unlikely(!receive))
		return NULL;
	receive->posting.pattern =
		(struct weft_pattern){ request->tag, request->ignore, from ? from->holder : NULL };
	receive->addr = from ? request->addr : FI_ADDR_UNSPEC;
	receive->size = request->size;
	receive->count = (uint8_t)request->count;
	for (size_t i = 0; i < request->count; i++) {
		receive->iov[i] = request->iov[i];
		receive->desc[i] = request->desc ? request->desc[i] : NULL;
	}
	weft_trace_fast(endpoint, from,
			"accepts a receive of %zu bytes: tag %#" PRIx64 ", context %p",
			request->size, request->tag, request->context);
	return receive;
}

/*
 * Delivers a stored message to a new receive. A multi-receive buffer also takes further matches,
 * and is posted if it has room left. Returns as fi_recv.
 */
int weft_match_stored(struct weft_endpoint *endpoint, struct weft_inbox *inbox,
		      struct weft_receive *receive, struct weft_message *message,
		      struct weft_peer *from);

/* Accepts a receive, and posts it unless an unexpected message ends it. Returns as fi_recv. */
static weft_inline int weft_match_receive(struct weft_endpoint *endpoint,
					  const struct weft_rx_request *request)
{
	struct weft_inbox *inbox =
		weft_matcher_inbox(&endpoint->matcher, request->flags & FI_TAGGED);
	struct weft_receive *receive;
	struct weft_message *message;
	struct weft_peer *from;
	int ret = weft_match_admit(endpoint, request->addr, &from);

	if (weft_unlikely(ret))
		return ret;
	receive = weft_match_open(endpoint, request, from);
	if (weft_unlikely(!receive))
		return -FI_ENOMEM;
	message = weft_unexpected_find(&inbox->unexpected, &receive->posting.pattern);
	if (message)
		return weft_match_stored(endpoint, inbox, receive, message, from);
	weft_receive_post(receive, &inbox->posted, from);
	return 0;
}

/* Carries out a request with FI_PEEK or FI_CLAIM. Returns as fi_trecvmsg. */
int weft_match_peek_or_claim(struct weft_endpoint *endpoint, const struct weft_rx_request *request);

/* Gives a posted receive the stored messages that it matches, now that its pattern has changed. */
void weft_match_again(struct weft_endpoint *endpoint, struct weft_receive *receive);

/* A posted receive with this context, or NULL. */
struct weft_receive *weft_match_find(struct weft_endpoint *endpoint, const void *context);
/* Discards every receive that is posted. */
void weft_match_clear(struct weft_endpoint *endpoint);

/* The handlers of MESSAGE, OFFER and CANCEL frames. They return 0, or a cause to close the link. */
int weft_match_take_message(struct weft_peer *peer, const struct weft_frame *frame);
int weft_match_take_offer(struct weft_peer *peer, const struct weft_frame *frame);
int weft_match_take_cancel(struct weft_peer *peer, const struct weft_frame *frame);

#endif
