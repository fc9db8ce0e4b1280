/*
 * One receive, from its acceptance to its completion, for which it holds a reservation. A buffer
 * posted with FI_MULTI_RECV is a receive that begets another for each message.
 */
#ifndef WEFT_RECEIVE_H
#define WEFT_RECEIVE_H

#include <inttypes.h>

#include "peer/trace.h"
#include "receive/arrival.h"
#include "receive/matcher.h"
#include "util/iov.h"

struct weft_receive {
	struct weft_posting posting;
	struct weft_posted *posted; /* or NULL */
	fi_addr_t addr;             /* that it names, or FI_ADDR_UNSPEC */
	struct weft_list directed;  /* while posted, in the list of the peer at that address */
	uint64_t flags;             /* the operation's, and FI_MSG or FI_TAGGED */
	size_t size;
	struct iovec iov[WEFT_IOV_LIMIT];
	void *desc[WEFT_IOV_LIMIT]; /* the application's descriptor for each element, or NULL */
	uint8_t count;              /* of iov and desc */

	/* Only with FI_MULTI_RECV. */
	bool spent; /* it takes no more messages */
	bool begun; /* it has taken a message */
	bool small; /* once begun: too small to keep the default minimum free */
	int cause;
	size_t children;
	struct weft_receive *parent; /* of a receive that such a buffer has begotten */
};

/* Returns NULL without memory. */
static inline struct weft_receive *weft_receive_open(struct weft_endpoint *endpoint, void *context,
						     uint64_t flags)
{
	struct weft_cq *cq = endpoint->bindings[WEFT_BINDING_RECEIVE].cq;
	struct weft_receive *receive;

	if (weft_unlikely(!weft_cq_reserve(cq)))
		return NULL;
	receive = weft_pool_get(&endpoint->worker->receives);
	if (weft_unlikely(!receive)) {
		weft_cq_unreserve(cq);
		return NULL;
	}
	receive->posted = NULL;
	receive->posting.context = context;
	receive->flags = flags;
	receive->parent = NULL;
	receive->children = 0;
	receive->spent = false;
	receive->begun = false;
	return receive;
}

enum weft_delivery {
	WEFT_DELIVERY_FAILED, /* for want of memory; nothing has changed */
	WEFT_DELIVERY_MORE,   /* the receive takes further messages */
	WEFT_DELIVERY_LAST,   /* it has been unposted, and is no longer the caller's */
	WEFT_DELIVERY_FULL,   /* likewise, but without the message, for which it had no room left */
};

enum weft_delivery weft_receive_deliver_any(struct weft_endpoint *endpoint,
					    struct weft_receive *receive,
					    const struct weft_arrival *arrival);

static inline const struct weft_binding *weft_receive_binding(const struct weft_endpoint *endpoint)
{
	return &endpoint->bindings[WEFT_BINDING_RECEIVE];
}

static inline struct fi_cq_tagged_entry
weft_receive_entry(void *context, const struct weft_envelope *envelope, size_t size)
{
	return (struct fi_cq_tagged_entry){
		.op_context = context,
		.flags = FI_RECV | (envelope->flags & WEFT_FRAME_TAGGED ? FI_TAGGED : FI_MSG) |
			 (envelope->flags & WEFT_FRAME_CQ_DATA ? FI_REMOTE_CQ_DATA : 0),
		.len = size,
		.data = envelope->data,
		.tag = envelope->tag,
	};
}

static inline void weft_receive_unpost(struct weft_receive *receive)
{
	if (!receive->posted)
		return;
	weft_posted_remove(receive->posted, &receive->posting);
	if (receive->posting.pattern.from)
		weft_list_cut(&receive->directed);
}

/* Uses its reservation for a success. */
static weft_inline void weft_receive_succeed(struct weft_endpoint *endpoint,
					     const struct weft_receive *receive,
					     struct fi_cq_tagged_entry entry, fi_addr_t source)
{
	const struct weft_binding *binding = weft_receive_binding(endpoint);

	if (receive->flags & FI_COMPLETION)
		weft_binding_write(binding, &entry, source);
	else
		weft_cq_unreserve(binding->cq);
	weft_counter_count(binding->counter, true);
}

/* Whether the completion of a message from this peer needs no search for its source. */
static weft_inline bool weft_receive_knows_source(const struct weft_peer *peer)
{
	const struct weft_endpoint *endpoint = peer->endpoint;

	return !(endpoint->names_sources | endpoint->names_strangers) ||
	       (endpoint->names_sources && peer->identity->source != FI_ADDR_NOTAVAIL &&
		weft_list_empty(&peer->identity->naming.aliases));
}

static weft_inline enum weft_delivery weft_receive_deliver(struct weft_endpoint *endpoint,
							   struct weft_receive *receive,
							   const struct weft_arrival *arrival)
{
	const struct weft_peer *peer = arrival->peer;

	/* What is left is the common case: a whole message that fits, with nothing to look up. */
	if (weft_unlikely(arrival->offer || receive->flags & FI_MULTI_RECV ||
			  arrival->size > receive->size || !weft_receive_knows_source(peer)))
		return weft_receive_deliver_any(endpoint, receive, arrival);
	weft_receive_unpost(receive);
	weft_trace_hot(endpoint, peer, "a receive gets %zu bytes: tag %#" PRIx64 ", context %p",
		       arrival->size, arrival->envelope.tag, receive->posting.context);
	weft_iov_scatter(receive->iov, 0, arrival->payload, arrival->size);
	weft_receive_succeed(
		endpoint, receive,
		weft_receive_entry(receive->posting.context, &arrival->envelope, arrival->size),
		endpoint->names_sources ? peer->identity->source : FI_ADDR_NOTAVAIL);
	weft_pool_put(&endpoint->worker->receives, receive);
	return WEFT_DELIVERY_LAST;
}

/* named is the peer at its address, or NULL. */
static inline void weft_receive_post(struct weft_receive *receive, struct weft_posted *posted,
				     struct weft_peer *named)
{
	receive->posted = posted;
	weft_posted_add(posted, &receive->posting);
	if (!named)
		return;
	weft_list_append(&named->receives, &receive->directed);
	weft_peer_check_soon(named);
}

/* Ends a receive that has no message of its own. */
void weft_receive_end(struct weft_endpoint *endpoint, struct weft_receive *receive, int cause);

/* Describes the message in a reserved completion, for a peek or a discard. */
void weft_receive_describe(void *context, const struct weft_arrival *arrival);

#endif
