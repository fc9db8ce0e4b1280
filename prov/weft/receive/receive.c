#include "receive/receive.h"

#include "peer/alias.h"
#include "peer/user_memory.h"
#include "peer/warning.h"

/* What a small multi-receive buffer keeps free, unless FI_OPT_MIN_MULTI_RECV is set. */
#define WEFT_MIN_MULTI_RECV_SMALL 64

void weft_receive_describe(void *context, const struct weft_arrival *arrival)
{
	const struct fi_cq_tagged_entry entry =
		weft_receive_entry(context, &arrival->envelope, arrival->size);

	weft_peer_announce(arrival->peer, &entry);
}

/*
 * Frees a receive that has no message to report. Its reserved entry becomes an error if there is a
 * cause, or else the release of a multi-receive buffer. WEFT_DISCARDED writes no entry.
 */
static void weft_receive_conclude(struct weft_endpoint *endpoint, struct weft_receive *receive,
				  int cause)
{
	const struct weft_binding *binding = weft_receive_binding(endpoint);
	struct fi_cq_tagged_entry entry = { .op_context = receive->posting.context,
					    .flags = FI_MULTI_RECV };

	weft_trace_at(endpoint, NULL, "a receive ends without a message: context %p, %s",
		      receive->posting.context, weft_trace_outcome(cause));
	if (cause == WEFT_DISCARDED) {
		weft_cq_unreserve(binding->cq);
	} else if (cause) {
		const struct weft_av_entry *named = weft_endpoint_av_at(endpoint, receive->addr);

		entry.flags = FI_RECV | (receive->flags & (FI_MSG | FI_TAGGED | FI_MULTI_RECV));
		entry.tag = receive->posting.pattern.tag;
		weft_binding_write_error(binding, &entry, FI_ADDR_NOTAVAIL, cause,
					 named && cause != FI_WEFT_CANCELED ? &named->addr : NULL,
					 0);
		weft_counter_count(binding->counter, false);
	} else {
		weft_binding_write(binding, &entry, FI_ADDR_NOTAVAIL);
	}
	weft_pool_put(&endpoint->worker->receives, receive);
}

__attribute__((noinline)) void weft_receive_end(struct weft_endpoint *endpoint,
						struct weft_receive *receive, int cause)
{
	/*
	 * If this is the last receive that names its peer, that peer is no longer awaited. Both
	 * neighbours in the list are then its head, which lies in the peer.
	 */
	if (receive->posted && receive->posting.pattern.from &&
	    receive->directed.next == receive->directed.prev) {
		weft_peer_check_soon(
			weft_owner(receive->directed.next, struct weft_peer, receives));
		weft_peer_check_soon(receive->posting.pattern.from);
	}
	weft_receive_unpost(receive);
	receive->spent = true;
	receive->cause = cause;
	if (!receive->children)
		weft_receive_conclude(endpoint, receive, cause);
}

/*
 * A child has ended; the last one concludes a spent parent. With quiet the parent writes no entry,
 * because the child's carried FI_MULTI_RECV or was discarded.
 */
static void weft_receive_leave_parent(struct weft_endpoint *endpoint, struct weft_receive *parent,
				      bool quiet)
{
	if (!--parent->children && parent->spent)
		weft_receive_conclude(endpoint, parent, quiet ? WEFT_DISCARDED : parent->cause);
}

static inline bool weft_receive_is_last_child(const struct weft_receive *receive)
{
	const struct weft_receive *parent = receive->parent;

	return parent && parent->spent && parent->children == 1 && !parent->cause;
}

static __attribute__((noinline)) void weft_receive_fail(struct weft_endpoint *endpoint,
							struct fi_cq_tagged_entry *entry,
							const struct weft_arrival *arrival,
							int cause)
{
	const struct weft_binding *binding = weft_receive_binding(endpoint);
	size_t overflow = cause == FI_WEFT_TRUNCATED ? arrival->size - entry->len : 0;

	if (cause == WEFT_DISCARDED) {
		weft_cq_unreserve(binding->cq);
		return;
	}
	if (cause != FI_WEFT_TRUNCATED && cause != FI_WEFT_NO_SOURCE)
		entry->len = 0;
	weft_binding_write_error(binding, entry, weft_peer_source(arrival->peer), cause,
				 cause == FI_WEFT_NO_SOURCE
					 ? weft_alias_introduce(arrival->peer->holder)
					 : weft_alias_shown(arrival->peer),
				 overflow);
	weft_counter_count(binding->counter, cause == FI_WEFT_NO_SOURCE);
}

/* The source address to report. If the sender has several, it is the one that the receive named. */
static fi_addr_t weft_receive_source(const struct weft_receive *receive,
				     const struct weft_peer *peer)
{
	const struct weft_av_entry *named;
	struct weft_peer *alias;

	if (!peer->endpoint->names_sources)
		return FI_ADDR_NOTAVAIL;
	if (weft_likely(weft_list_empty(&peer->holder->naming.aliases)))
		return weft_peer_source(peer);
	named = weft_av_at(peer->endpoint->av, receive->addr);
	if (!named)
		return weft_peer_source(peer);
	alias = weft_endpoint_slot(peer->endpoint, receive->addr);
	if (alias && alias->holder == peer->holder)
		alias->naming.reported = weft_peer_is_alias(alias);
	return named->reported;
}

static void weft_receive_complete(struct weft_endpoint *endpoint, struct weft_receive *receive,
				  const struct weft_arrival *arrival, int cause)
{
	struct weft_receive *parent = receive->parent;
	struct fi_cq_tagged_entry entry =
		weft_receive_entry(receive->posting.context, &arrival->envelope,
				   weft_min(arrival->size, receive->size));
	fi_addr_t source = cause ? FI_ADDR_NOTAVAIL : weft_receive_source(receive, arrival->peer);
	bool told = false;

	if (weft_unlikely(parent))
		entry.buf = receive->iov[0].iov_base;
	if (weft_unlikely(arrival->size > receive->size) && !cause)
		cause = FI_WEFT_TRUNCATED;
	if (!cause && weft_peer_is_stranger(arrival->peer))
		cause = FI_WEFT_NO_SOURCE;
	weft_trace(arrival->peer, "a receive ends with a message of %zu bytes: context %p, %s",
		   arrival->size, receive->posting.context, weft_trace_outcome(cause));
	if (weft_unlikely(cause)) {
		weft_receive_fail(endpoint, &entry, arrival, cause);
	} else {
		told = receive->flags & FI_COMPLETION && weft_receive_is_last_child(receive);
		entry.flags |= told ? FI_MULTI_RECV : 0;
		weft_receive_announce(endpoint, receive, entry, source);
		weft_counter_count(weft_receive_binding(endpoint)->counter, true);
	}
	weft_pool_put(&endpoint->worker->receives, receive);
	if (weft_unlikely(parent))
		weft_receive_leave_parent(endpoint, parent, told || cause == WEFT_DISCARDED);
}

static void weft_receive_report(struct weft_op *op, int cause)
{
	const struct weft_arrival arrival = { .peer = op->peer,
					      .envelope = op->envelope,
					      .size = op->offered };
	struct weft_receive *receive = op->owner;

	if (op->copy && !cause)
		cause = weft_user_scatter(op->peer->endpoint, receive->iov, 0, op->copy,
					  weft_min(op->size, receive->size));
	weft_receive_complete(op->peer->endpoint, receive, &arrival, cause);
}

/* Has op fetch an offered message for the receive, which completes when the op does. */
static void weft_receive_fetch(struct weft_op *op, struct weft_receive *receive,
			       const struct weft_arrival *arrival)
{
	const struct weft_offer *offer = arrival->offer;

	op->kind = FI_RECV;
	op->owner = receive;
	op->report = weft_receive_report;
	op->envelope = arrival->envelope;
	op->offered = arrival->size;
	weft_trace(op->peer, "op %p fetches %zu bytes for a receive: tag %#" PRIx64 ", context %p",
		   (void *)op, arrival->size, arrival->envelope.tag, receive->posting.context);
	weft_op_set_context(op, receive->posting.context);
	/* The data is already being fetched into our memory; weft_receive_report copies it. */
	if (arrival->fetch)
		return;
	weft_op_set_memory(op, receive->iov, receive->desc, receive->count,
			   weft_min(arrival->size, receive->size));
	if (!weft_offer_is_stale(offer, op->peer)) {
		weft_sink_start(op, offer);
	} else if (offer->canceled) {
		weft_op_end(op, FI_WEFT_CANCELED);
	} else {
		/* Nothing may have failed when the session ended, so the user has not been told. */
		weft_warn_given_up(op->peer, op->peer->fate.ended_by, 1, 0);
		weft_op_end(op, op->peer->fate.ended_by);
	}
}

static void weft_receive_copy(struct weft_endpoint *endpoint, struct weft_receive *receive,
			      const struct weft_arrival *arrival)
{
	int cause = weft_user_scatter(endpoint, receive->iov, 0, arrival->payload,
				      weft_min(arrival->size, receive->size));

	weft_receive_complete(endpoint, receive, arrival, cause);
}

/*
 * The free space below which a multi-receive buffer is released. Without FI_OPT_MIN_MULTI_RECV it
 * is ofi_rxm's default. That would release a small buffer with its first message, so a small buffer
 * is filled nearly to its end.
 */
static size_t weft_receive_minimum(const struct weft_endpoint *endpoint,
				   const struct weft_receive *parent)
{
	return !endpoint->matcher.min_multi_recv_set && parent->small
		       ? WEFT_MIN_MULTI_RECV_SMALL
		       : endpoint->matcher.min_multi_recv;
}

/*
 * Whether to release a multi-receive buffer rather than truncate this message. A program that set
 * no FI_OPT_MIN_MULTI_RECV has not agreed to truncation by the remainder of a buffer.
 */
static bool weft_receive_is_full(const struct weft_endpoint *endpoint,
				 const struct weft_receive *receive, size_t size)
{
	return receive->begun && size > receive->size && !endpoint->matcher.min_multi_recv_set;
}

/* Cuts the front of parent's buffer off for one message. */
static struct weft_receive *weft_receive_open_child(struct weft_endpoint *endpoint,
						    struct weft_receive *parent, size_t size)
{
	struct weft_receive *child = weft_receive_open(endpoint, parent->posting.context,
						       parent->flags & ~FI_MULTI_RECV);

	if (!child)
		return NULL;
	if (!parent->begun)
		parent->small = parent->size < 2 * WEFT_MIN_MULTI_RECV;
	parent->begun = true;
	child->parent = parent;
	child->addr = parent->addr;
	child->size = weft_min(size, parent->size);
	child->count = 1;
	child->desc[0] = parent->desc[0];
	child->iov[0] = (struct iovec){ parent->iov[0].iov_base, child->size };
	if (child->size)
		parent->iov[0].iov_base = (char *)parent->iov[0].iov_base + child->size;
	parent->size -= child->size;
	parent->children++;
	if (!parent->size || parent->size < weft_receive_minimum(endpoint, parent))
		weft_receive_end(endpoint, parent, 0);
	return child;
}

__attribute__((noinline)) enum weft_delivery
weft_receive_deliver_any(struct weft_endpoint *endpoint, struct weft_receive *receive,
			 const struct weft_arrival *arrival)
{
	enum weft_delivery delivery = WEFT_DELIVERY_LAST;
	struct weft_op *op;

	weft_worker_defer_thread_cancel(endpoint->worker);
	if (weft_receive_is_full(endpoint, receive, arrival->size)) {
		weft_receive_end(endpoint, receive, 0);
		return WEFT_DELIVERY_FULL;
	}
	op = arrival->offer && !arrival->fetch ? weft_op_open(arrival->peer) : arrival->fetch;
	if (arrival->offer && !op)
		return WEFT_DELIVERY_FAILED;
	if (receive->flags & FI_MULTI_RECV) {
		receive = weft_receive_open_child(endpoint, receive, arrival->size);
		if (!receive) {
			if (op && !arrival->fetch)
				weft_op_end(op, 0);
			return WEFT_DELIVERY_FAILED;
		}
		if (!receive->parent->spent)
			delivery = WEFT_DELIVERY_MORE;
	}
	weft_receive_unpost(receive);
	if (op)
		weft_receive_fetch(op, receive, arrival);
	else
		weft_receive_copy(endpoint, receive, arrival);
	return delivery;
}
