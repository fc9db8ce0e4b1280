#include "receive/match.h"

#include "peer/alias.h"
#include "protocol/answer.h"
#include "receive/store.h"

static weft_inline enum weft_delivery weft_match_try(const struct weft_arrival *arrival)
{
	struct weft_endpoint *endpoint = arrival->peer->endpoint;
	struct weft_posting *posting = weft_posted_find(
		&weft_matcher_inbox(&endpoint->matcher, arrival->envelope.flags & WEFT_FRAME_TAGGED)
			 ->posted,
		arrival->peer->holder, arrival->envelope.tag);

	if (!posting)
		return weft_store_add(arrival) ? WEFT_DELIVERY_LAST : WEFT_DELIVERY_FAILED;
	return weft_receive_deliver(endpoint, weft_owner(posting, struct weft_receive, posting),
				    arrival);
}

/* Matches again, after a multi-receive buffer was released because the message did not fit. */
static __attribute__((cold, noinline)) enum weft_delivery
weft_match_retry(const struct weft_arrival *arrival)
{
	enum weft_delivery delivery;

	do
		delivery = weft_match_try(arrival);
	while (delivery == WEFT_DELIVERY_FULL);
	return delivery;
}

static weft_inline int weft_match_arrive(const struct weft_arrival *arrival)
{
	enum weft_delivery delivery = weft_match_try(arrival);

	if (weft_unlikely(delivery == WEFT_DELIVERY_FULL))
		delivery = weft_match_retry(arrival);
	return delivery == WEFT_DELIVERY_FAILED ? FI_WEFT_NO_MEMORY : 0;
}

int weft_match_take_message(struct weft_peer *peer, const struct weft_frame *frame)
{
	/* Member by member: a wider load of what has just been stored would stall the processor. */
	const struct weft_arrival arrival = {
		.peer = peer,
		.envelope = { frame->envelope.tag, frame->envelope.data, frame->envelope.flags },
		.size = frame->payload_size,
		.payload = frame->payload
	};
	int cause = weft_match_arrive(&arrival);

	if (weft_likely(!cause))
		weft_match_count_message(peer, arrival.size);
	return cause;
}

int weft_match_take_offer(struct weft_peer *peer, const struct weft_frame *frame)
{
	struct weft_offer offer;
	const struct weft_arrival arrival = {
		.peer = peer, .envelope = frame->envelope, .size = frame->size, .offer = &offer
	};
	int cause = weft_offer_parse(&offer, peer, frame, frame->size) ? weft_match_arrive(&arrival)
								       : FI_WEFT_PROTOCOL;

	if (!cause) {
		weft_peer_rare_counters(peer)->rendezvous_received++;
		weft_peer_rare_counters(peer)->rendezvous_received_bytes += arrival.size;
	}
	return cause;
}

int weft_match_take_cancel(struct weft_peer *peer, const struct weft_frame *frame)
{
	struct weft_message *message = weft_store_find_offer(peer, frame->reply);
	int cause = message ? weft_answer_refusal(peer, frame->reply, FI_WEFT_CANCELED) : 0;

	if (message && !cause)
		weft_store_drop(message);
	return cause;
}

/* Delivers a stored message to a receive, and drops it from the store if it was taken. */
static enum weft_delivery weft_match_give(struct weft_endpoint *endpoint,
					  struct weft_receive *receive,
					  struct weft_message *message)
{
	enum weft_delivery delivery;
	struct weft_arrival arrival;

	weft_store_view(message, &arrival);
	delivery = weft_receive_deliver(endpoint, receive, &arrival);
	if (delivery == WEFT_DELIVERY_MORE || delivery == WEFT_DELIVERY_LAST)
		weft_store_drop(message);
	return delivery;
}

__attribute__((noinline, flatten)) int weft_match_stored(struct weft_endpoint *endpoint,
							 struct weft_inbox *inbox,
							 struct weft_receive *receive,
							 struct weft_message *message,
							 struct weft_peer *from)
{
	for (bool first = true; message; first = false) {
		enum weft_delivery delivery = weft_match_give(endpoint, receive, message);

		if (delivery == WEFT_DELIVERY_LAST || delivery == WEFT_DELIVERY_FULL)
			return 0;
		if (delivery == WEFT_DELIVERY_FAILED) {
			/*
			 * A multi-receive buffer with messages is released, so that none is
			 * skipped.
			 */
			weft_receive_end(endpoint, receive, first ? WEFT_DISCARDED : 0);
			return first ? -FI_ENOMEM : 0;
		}
		message = weft_unexpected_find(&inbox->unexpected, &receive->posting.pattern);
	}
	weft_receive_post(receive, &inbox->posted, from);
	return 0;
}

__attribute__((noinline)) int weft_match_receive(struct weft_endpoint *endpoint,
						 const struct weft_rx_request *request)
{
	struct weft_inbox *inbox =
		weft_matcher_inbox(&endpoint->matcher, request->flags & FI_TAGGED);
	struct weft_receive *receive;
	struct weft_message *message;
	struct weft_peer *from;
	int ret = weft_match_admit(endpoint, request->addr, &from);

	if (weft_unlikely(ret))
		return weft_endpoint_refuse(endpoint, ret, true);
	receive = weft_match_open(endpoint, request, from);
	if (weft_unlikely(!receive))
		return -FI_ENOMEM;
	message = weft_unexpected_find(&inbox->unexpected, &receive->posting.pattern);
	if (message)
		return weft_match_stored(endpoint, inbox, receive, message, from);
	weft_receive_post(receive, &inbox->posted, from);
	return 0;
}

void weft_match_again(struct weft_endpoint *endpoint, struct weft_receive *receive)
{
	struct weft_inbox *inbox =
		weft_matcher_inbox(&endpoint->matcher, receive->flags & FI_TAGGED);
	struct weft_message *message;

	while ((message = weft_unexpected_find(&inbox->unexpected, &receive->posting.pattern))) {
		enum weft_delivery delivery = weft_match_give(endpoint, receive, message);

		/* If the receive stayed posted, it would take a later message before this one. */
		if (delivery == WEFT_DELIVERY_FAILED)
			weft_receive_end(endpoint, receive, FI_WEFT_NO_MEMORY);
		if (delivery != WEFT_DELIVERY_MORE)
			return;
	}
}

/* Reports that a peek found nothing. */
static int weft_match_miss(struct weft_endpoint *endpoint, const struct weft_rx_request *request)
{
	const struct weft_binding *binding = &endpoint->bindings[WEFT_BINDING_RECEIVE];
	const struct fi_cq_tagged_entry entry = { .op_context = request->context,
						  .flags = FI_RECV | FI_TAGGED,
						  .tag = request->tag };

	if (!weft_cq_reserve(binding->cq))
		return -FI_ENOMEM;
	weft_binding_write_error(binding, &entry, FI_ADDR_NOTAVAIL, FI_WEFT_NO_MATCH, NULL, 0);
	return 0;
}

/* Reports a message without its data, and then discards it, claims it or leaves it. */
static int weft_match_show(struct weft_endpoint *endpoint, const struct weft_rx_request *request,
			   struct weft_message *message)
{
	struct weft_cq *cq = endpoint->bindings[WEFT_BINDING_RECEIVE].cq;
	struct weft_arrival arrival;

	weft_store_view(message, &arrival);
	if (!weft_cq_reserve(cq))
		return -FI_ENOMEM;
	if (request->flags & FI_DISCARD && arrival.offer && !arrival.fetch &&
	    !weft_offer_is_stale(arrival.offer, arrival.peer) &&
	    !weft_answer(arrival.peer, arrival.offer->id, FI_WEFT_OK, 0, NULL)) {
		weft_cq_unreserve(cq);
		return -FI_ENOMEM;
	}
	weft_receive_describe(request->context, &arrival);
	if (request->flags & FI_DISCARD)
		weft_store_drop(message);
	else if (request->flags & FI_CLAIM)
		weft_store_claim(message, request->context);
	return 0;
}

static int weft_match_peek(struct weft_endpoint *endpoint, const struct weft_rx_request *request)
{
	struct weft_pattern pattern = { .tag = request->tag, .ignore = request->ignore };
	struct weft_message *message;
	struct weft_peer *from;
	int ret = weft_match_admit(endpoint, request->addr, &from);

	if (ret)
		return ret;
	pattern.from = from ? from->holder : NULL;
	message = weft_unexpected_find(&weft_matcher_inbox(&endpoint->matcher, true)->unexpected,
				       &pattern);
	/* The sender may be known to us under another address, so ask who is at this one. */
	if (!message && from && !from->holder->conn.remote &&
	    from->naming.arrivals != endpoint->arrivals) {
		weft_alias_resolve(from)->naming.seeking = true;
		weft_peer_check_soon(from->holder);
	}
	return message ? weft_match_show(endpoint, request, message)
		       : weft_match_miss(endpoint, request);
}

int weft_match_peek_or_claim(struct weft_endpoint *endpoint, const struct weft_rx_request *request)
{
	struct weft_message *message;
	struct weft_receive *receive;

	if (request->flags & FI_PEEK)
		return weft_match_peek(endpoint, request);
	message = weft_store_find_claim(endpoint, request->context);
	if (!message)
		return endpoint->state == WEFT_ENDPOINT_ENABLED ? -FI_EINVAL : -FI_EOPBADSTATE;
	if (request->flags & FI_DISCARD)
		return weft_match_show(endpoint, request, message);
	receive = weft_match_open(endpoint, request, NULL);
	return receive ? weft_match_stored(endpoint, weft_matcher_inbox(&endpoint->matcher, true),
					   receive, message, NULL)
		       : -FI_ENOMEM;
}

struct weft_receive *weft_match_find(struct weft_endpoint *endpoint, const void *context)
{
	for (size_t i = 0; i < weft_count(endpoint->matcher.inboxes); i++) {
		struct weft_posting *posting =
			weft_posted_find_context(&endpoint->matcher.inboxes[i].posted, context);

		if (posting)
			return weft_owner(posting, struct weft_receive, posting);
	}
	return NULL;
}

void weft_match_clear(struct weft_endpoint *endpoint)
{
	for (size_t i = 0; i < weft_count(endpoint->matcher.inboxes); i++) {
		struct weft_posting *posting;

		while ((posting = weft_posted_any(&endpoint->matcher.inboxes[i].posted)))
			weft_receive_end(endpoint,
					 weft_owner(posting, struct weft_receive, posting),
					 WEFT_DISCARDED);
	}
}
