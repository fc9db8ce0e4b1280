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

static inline bool weft_match_is_directed(const struct weft_endpoint *endpoint, fi_addr_t addr)
{
	return addr != FI_ADDR_UNSPEC && endpoint->caps & FI_DIRECTED_RECV;
}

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
	if (!weft_match_is_directed(endpoint, addr))
		return 0;
	*from = weft_endpoint_slot(endpoint, addr);
	return weft_likely(*from) ? 0 : weft_endpoint_resolve(endpoint, addr, from);
}

/* Copies a request into its new receive. */
static weft_inline void weft_match_describe(const struct weft_endpoint *endpoint,
					    struct weft_receive *receive,
					    const struct weft_rx_request *request,
					    struct weft_peer *from)
{
	if (request->count != 1)
		receive->count = (uint8_t)request->count;
	receive->posting.pattern =
		(struct weft_pattern){ request->tag, request->ignore, from ? from->holder : NULL };
	receive->addr = from ? request->addr : FI_ADDR_UNSPEC;
	receive->size = request->size;
	for (size_t i = 0; i < request->count; i++) {
		receive->iov[i] =
			(struct iovec){ request->iov[i].iov_base, request->iov[i].iov_len };
		receive->desc[i] = request->desc ? request->desc[i] : NULL;
	}
	weft_trace_fast(endpoint, from,
			"accepts a receive of %zu bytes: tag %#" PRIx64 ", context %p",
			request->size, request->tag, request->context);
}

/* Makes a receive from a request, without posting it. Returns NULL without memory. */
static weft_inline struct weft_receive *weft_match_open(struct weft_endpoint *endpoint,
							const struct weft_rx_request *request,
							struct weft_peer *from)
{
	struct weft_receive *receive =
		weft_receive_open(endpoint, request->context, request->flags);

	if (weft_likely(receive))
		weft_match_describe(endpoint, receive, request, from);
	return receive;
}

/*
 * Delivers a stored message to a new receive. A multi-receive buffer also takes further matches,
 * and is posted if it has room left. Returns as fi_recv.
 */
int weft_match_stored(struct weft_endpoint *endpoint, struct weft_inbox *inbox,
		      struct weft_receive *receive, struct weft_message *message,
		      struct weft_peer *from);

/*
 * Posts a receive, if no message is stored and nothing has to be allocated or looked up. Returns
 * whether it did. It leaves no work for weft_worker_leave.
 */
static weft_inline bool weft_match_post_at_once(struct weft_endpoint *endpoint,
						const struct weft_rx_request *request)
{
	struct weft_inbox *inbox =
		weft_matcher_inbox(&endpoint->matcher, request->flags & FI_TAGGED);
	struct weft_cq *cq = endpoint->bindings[WEFT_BINDING_RECEIVE].cq;
	struct weft_worker *worker = endpoint->worker;
	struct weft_pool *pool = &worker->receives;
	struct weft_receive *receive;
	struct weft_peer *from = NULL;

	if (weft_unlikely(endpoint->state != WEFT_ENDPOINT_ENABLED) || weft_unlikely(!cq) ||
	    weft_unlikely(!cq->room) || weft_unlikely(!pool->free) ||
	    weft_unlikely(!weft_list_empty(&inbox->unexpected.messages)))
		return false;
	if (weft_match_is_directed(endpoint, request->addr)) {
		from = weft_endpoint_slot(endpoint, request->addr);
		if (weft_unlikely(!from) || weft_unlikely(!from->timer_is_soon))
			return false;
	}
	weft_cq_reserve_room(cq);
	receive = weft_receive_init(worker, weft_pool_take(pool), request->context, request->flags);
	weft_match_describe(endpoint, receive, request, from);
	weft_receive_enqueue(receive, &inbox->posted, from);
	return true;
}

/* Accepts a receive, and posts it unless an unexpected message ends it. Returns as fi_recv. */
int weft_match_receive(struct weft_endpoint *endpoint, const struct weft_rx_request *request);

/* The receive that a whole message goes to, if that takes no search and is simple; or NULL. */
static weft_inline struct weft_receive *weft_match_expected(const struct weft_arrival *arrival)
{
	const struct weft_peer *peer = arrival->peer;
	struct weft_inbox *inbox = weft_matcher_inbox(&peer->endpoint->matcher,
						      arrival->envelope.flags & WEFT_FRAME_TAGGED);
	struct weft_posting *first =
		weft_posted_first(&inbox->posted, peer->holder, arrival->envelope.tag);
	struct weft_receive *receive = (struct weft_receive *)first;

	return weft_likely(first) && weft_receive_is_simple(receive, arrival) ? receive : NULL;
}

static inline void weft_match_count_message(struct weft_peer *peer, size_t size)
{
	peer->counters.eager_received++;
	peer->counters.eager_received_bytes += size;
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
