/*
 * One receive, from its acceptance to its completion, for which it reserves a completion queue
 * entry. A buffer posted with FI_MULTI_RECV is a parent receive, with a child for each message.
 */
#ifndef WEFT_RECEIVE_H
#define WEFT_RECEIVE_H

#include <inttypes.h>

#include "peer/endpoint.h"
#include "peer/trace.h"
#include "receive/arrival.h"
#include "util/iov.h"

struct weft_receive {
	struct weft_posting posting;      /* its pattern and context, and its place in posted */
	struct weft_posted *posted;       /* the queue in which it is posted, or NULL */
	fi_addr_t addr;                   /* the source that it names, or FI_ADDR_UNSPEC */
	struct weft_list directed;        /* while posted, in the receives of the peer at addr */
	uint64_t flags;                   /* the operation's, and FI_MSG or FI_TAGGED */
	size_t size;                      /* bytes in iov; for a parent, those still free */
	struct iovec iov[WEFT_IOV_LIMIT]; /* the application's buffer */
	void *desc[WEFT_IOV_LIMIT];       /* the application's memory descriptors, or NULLs */
	uint64_t stamp;                   /* when it was posted; see weft_worker_stamp */
	uint8_t count;                    /* elements in iov and desc */

	/* Only with FI_MULTI_RECV. */
	bool spent;                  /* it takes no more messages */
	bool begun;                  /* it has taken a message */
	bool small;                  /* once begun: too small to keep the default minimum free */
	uint32_t children;           /* children that have not completed */
	int cause;                   /* once spent: why it ended, or 0 */
	struct weft_receive *parent; /* in a child, the multi-receive buffer; otherwise NULL */
};

_Static_assert(offsetof(struct weft_receive, cause) == offsetof(struct weft_receive, count) + 8,
	       "weft_receive_init sets these members as one word");

static inline struct weft_receive *weft_receive_init(const struct weft_worker *worker,
						     struct weft_receive *receive, void *context,
						     uint64_t flags)
{
	receive->stamp = weft_worker_stamp(worker);
	receive->posted = NULL;
	receive->posting.context = context;
	receive->flags = flags;
	receive->parent = NULL;
	/* Sets count to 1 and zeroes the members up to cause, in one store instead of five. */
	memcpy((char *)receive + offsetof(struct weft_receive, count), (const uint8_t[8]){ 1 }, 8);
	return receive;
}

/* Allocates a receive, and reserves its completion queue entry. Returns NULL without memory. */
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
	return weft_receive_init(endpoint->worker, receive, context, flags);
}

/* The result of delivering a message to a receive. */
enum weft_delivery {
	WEFT_DELIVERY_FAILED, /* for want of memory; nothing has changed */
	WEFT_DELIVERY_MORE,   /* delivered, and the receive takes further messages */
	WEFT_DELIVERY_LAST,   /* delivered, and the caller must not use the receive again */
	WEFT_DELIVERY_FULL,   /* not delivered: the multi-receive buffer was released instead */
};

/* The slow path of weft_receive_deliver, which handles every case. */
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

static inline void weft_receive_dequeue(struct weft_receive *receive)
{
	weft_posted_remove(receive->posted, &receive->posting);
	if (receive->posting.pattern.from)
		weft_list_cut(&receive->directed);
}

/* Takes the receive out of its queues, if it is posted. */
static inline void weft_receive_unpost(struct weft_receive *receive)
{
	if (receive->posted)
		weft_receive_dequeue(receive);
}

/* Writes a successful receive's reserved entry, if it has FI_COMPLETION. */
static weft_inline void weft_receive_announce(struct weft_endpoint *endpoint,
					      const struct weft_receive *receive,
					      struct fi_cq_tagged_entry entry, fi_addr_t source)
{
	const struct weft_binding *binding = weft_receive_binding(endpoint);

	if (receive->flags & FI_COMPLETION)
		weft_binding_write(binding, &entry, source);
	else
		weft_cq_unreserve(binding->cq);
}

/* Whether the completion of a message from this peer needs no search for its source. */
static weft_inline bool weft_receive_knows_source(const struct weft_peer *peer)
{
	const struct weft_endpoint *endpoint = peer->endpoint;

	return !(endpoint->names_sources | endpoint->names_strangers) ||
	       (endpoint->names_sources && peer->holder->source != FI_ADDR_NOTAVAIL &&
		weft_list_empty(&peer->holder->naming.aliases));
}

/* Whether a whole message fits a plain receive of one host buffer, with no source to look up. */
static weft_inline bool weft_receive_is_simple(const struct weft_receive *receive,
					       const struct weft_arrival *arrival)
{
	return weft_likely(!(receive->flags & (FI_MULTI_RECV | WEFT_MAY_BE_ON_GPU))) &&
	       weft_likely(receive->count == 1) && weft_likely(arrival->size <= receive->size) &&
	       weft_likely(weft_receive_knows_source(arrival->peer));
}

/* Copies such a message, and completes and frees its receive, which is not posted. */
static weft_inline void weft_receive_fill(struct weft_endpoint *endpoint,
					  struct weft_receive *receive,
					  const struct weft_arrival *arrival)
{
	const struct weft_binding *binding = weft_receive_binding(endpoint);
	const struct weft_peer *peer = arrival->peer;
	void *buffer = receive->iov[0].iov_base;

	weft_trace_fast(endpoint, peer, "a receive gets %zu bytes: tag %#" PRIx64 ", context %p",
			arrival->size, arrival->envelope.tag, receive->posting.context);
	weft_receive_announce(
		endpoint, receive,
		weft_receive_entry(receive->posting.context, &arrival->envelope, arrival->size),
		endpoint->names_sources ? peer->holder->source : FI_ADDR_NOTAVAIL);
	weft_pool_put(&endpoint->worker->receives, receive);
	/* Reading the entry takes the lock, but reading the counter does not, so that comes last.
	 */
	weft_copy(buffer, arrival->payload, arrival->size);
	weft_counter_count(binding->counter, true);
}

/* Gives a matched message to a receive: copies it and completes, or starts to fetch it. */
static weft_inline enum weft_delivery weft_receive_deliver(struct weft_endpoint *endpoint,
							   struct weft_receive *receive,
							   const struct weft_arrival *arrival)
{
	if (weft_unlikely(arrival->offer || !weft_receive_is_simple(receive, arrival)))
		return weft_receive_deliver_any(endpoint, receive, arrival);
	weft_receive_unpost(receive);
	weft_receive_fill(endpoint, receive, arrival);
	return WEFT_DELIVERY_LAST;
}

/* Queues a receive to await a message. named is the peer at receive->addr, or NULL. */
static inline void weft_receive_enqueue(struct weft_receive *receive, struct weft_posted *posted,
					struct weft_peer *named)
{
	receive->posted = posted;
	weft_posted_add(posted, &receive->posting);
	if (named)
		weft_list_append(&named->receives, &receive->directed);
}

/* As weft_receive_enqueue, and has the named peer's timer learn that it is awaited. */
static inline void weft_receive_post(struct weft_receive *receive, struct weft_posted *posted,
				     struct weft_peer *named)
{
	weft_receive_enqueue(receive, posted, named);
	if (named)
		weft_peer_check_soon(named);
}

/*
 * Ends a receive without a message, with an error entry for a cause other than WEFT_DISCARDED. A
 * cause of 0 releases a multi-receive buffer, which reports once its children have ended.
 */
void weft_receive_end(struct weft_endpoint *endpoint, struct weft_receive *receive, int cause);

/* Describes the message in a reserved completion, for a peek or a discard. */
void weft_receive_describe(void *context, const struct weft_arrival *arrival);

#endif
