/* Accepts the application's sends, reads, writes and atomics. Each returns what its call does. */
#ifndef WEFT_TRANSMIT_H
#define WEFT_TRANSMIT_H

#include <inttypes.h>

#include "peer/coalesce.h"
#include "peer/trace.h"
#include "protocol/atomic.h"
#include "protocol/rendezvous.h"

/* Cuts the ranges down to size bytes. False if they hold fewer. */
bool weft_targets_fit(struct weft_targets *targets, size_t size);

/* The slow path of weft_transmit_message: the message is sent in place, or becomes an op. */
int weft_transmit_message_slowly(struct weft_endpoint *endpoint,
				 const struct weft_tx_request *request);

/* kind is FI_READ or FI_WRITE. */
int weft_transmit_rma(struct weft_endpoint *endpoint, const struct weft_tx_request *request,
		      uint64_t kind, const struct weft_targets *targets);
int weft_transmit_atomic(struct weft_endpoint *endpoint, const struct weft_tx_request *request,
			 const struct weft_atomic *atomic, const struct weft_targets *targets);

static inline uint64_t weft_transmit_message_kind(const struct weft_envelope *envelope)
{
	return FI_SEND | (envelope->flags & WEFT_FRAME_TAGGED ? FI_TAGGED : FI_MSG);
}

/* Whether the message is sent whole, and in place or not. */
static weft_inline bool weft_transmit_suits(const struct weft_peer *peer,
					    const struct weft_tx_request *request, bool in_place)
{
	if (request->size <= peer->hot->coalescer.short_limit)
		return !in_place;
	return in_place && request->size <= peer->hot->terms.eager_limit &&
	       !weft_rendezvous_is_quicker(peer, request->size, request->flags);
}

/*
 * The peer to which a message can be sent without an op, because it has nothing to wait for and
 * completes at once; or NULL.
 */
static weft_inline struct weft_peer *weft_transmit_clear_peer(const struct weft_endpoint *endpoint,
							      const struct weft_tx_request *request)
{
	const struct weft_cq *cq = endpoint->bindings[WEFT_BINDING_SEND].cq;
	struct weft_peer *named = weft_endpoint_slot(endpoint, request->addr);

	if (weft_unlikely(!named) || weft_unlikely(!cq) || weft_unlikely(!cq->room) ||
	    weft_unlikely(request->flags & (WEFT_ACKED_LEVELS | FI_MATCH_COMPLETE | FI_FENCE |
					    WEFT_MAY_BE_ON_GPU)) ||
	    !weft_peer_is_clear(named->holder))
		return NULL;
	return named->holder;
}

/* Completes a message that has been sent to such a peer. */
static weft_inline void weft_transmit_succeed(const struct weft_endpoint *endpoint,
					      const struct weft_peer *peer,
					      const struct weft_tx_request *request)
{
	const struct weft_binding *binding = &endpoint->bindings[WEFT_BINDING_SEND];

	weft_trace_fast(endpoint, peer, "sends %zu bytes at once: tag %#" PRIx64 ", context %p",
			request->size, request->envelope.tag, request->context);
	if (request->flags & FI_COMPLETION) {
		const struct fi_cq_tagged_entry entry = {
			.op_context = request->context,
			.flags = weft_transmit_message_kind(&request->envelope),
		};

		weft_cq_reserve_room(binding->cq);
		weft_binding_write(binding, &entry, FI_ADDR_NOTAVAIL);
	}
	weft_counter_count(binding->counter, true);
}

/*
 * Sends a message to a clear peer, if its size suits. It is written into the peer's open packet,
 * which leaves now unless it is corked. Returns whether it was sent.
 */
static weft_inline bool weft_transmit_at_once(struct weft_endpoint *endpoint,
					      struct weft_peer *peer,
					      const struct weft_tx_request *request, bool in_place)
{
	if (weft_unlikely(!weft_transmit_suits(peer, request, in_place) ||
			  weft_output_message(peer, &request->envelope, request->iov,
					      request->count, request->size, in_place)))
		return false;
	weft_stream_note_completed(&peer->hot->stream, request->flags & WEFT_NO_CONTEXT,
				   request->envelope.flags & WEFT_FRAME_TAGGED);
	if (in_place)
		weft_output_flush_in_place(peer,
					   &(struct weft_payload){ request->iov, request->size });
	else
		weft_coalesce_frame(peer, request->size, request->flags & FI_MORE);
	weft_transmit_succeed(endpoint, peer, request);
	return true;
}

/* As weft_transmit_at_once, for what latency depends on: a lone, short message. */
static weft_inline bool weft_transmit_alone(struct weft_endpoint *endpoint, struct weft_peer *peer,
					    const struct weft_tx_request *request)
{
	struct weft_coalescer *coalescer = &peer->hot->coalescer;

	if (!weft_coalesce_is_lone(peer) || weft_unlikely(request->flags & FI_MORE) ||
	    !weft_output_may_go_alone(peer, request->size) ||
	    weft_unlikely(!weft_transmit_suits(peer, request, false)))
		return false;
	weft_output_alone(peer, request);
	weft_coalesce_note_lone(coalescer, peer->worker->epoch);
	weft_transmit_succeed(endpoint, peer, request);
	return true;
}

static weft_inline int weft_transmit_message(struct weft_endpoint *endpoint,
					     const struct weft_tx_request *request)
{
	struct weft_peer *peer = weft_transmit_clear_peer(endpoint, request);
	struct weft_tx_request copy;
	struct weft_element element;

	if (weft_likely(peer) && (weft_transmit_alone(endpoint, peer, request) ||
				  weft_transmit_at_once(endpoint, peer, request, false)))
		return 0;
	/* Pass a copy, so that the fast path can keep the request in registers. */
	copy = *request;
	weft_element_adopt(&element, &copy.iov, &copy.desc, copy.count);
	return weft_transmit_message_slowly(endpoint, &copy);
}

#endif
