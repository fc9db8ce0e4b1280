#include "receive/store.h"

#include <inttypes.h>

#include "peer/trace.h"
#include "receive/buffering.h"
#include "util/iov.h"

/* message->arrived counts in 2^29 nanoseconds, about half a second, and wraps after 26 days. */
#define WEFT_ARRIVED_SHIFT 29
#define WEFT_ARRIVED_MASK ((1U << WEFT_ARRIVED_BITS) - 1)

/* What message->bytes holds for a rendezvous message. */
struct weft_stored_offer {
	struct weft_hash_node node; /* in the matcher's offers, by peer and id */
	struct weft_offer offer;
};

static struct weft_stored_offer *weft_store_offer(const struct weft_message *message)
{
	return (struct weft_stored_offer *)message->bytes;
}

/*
 * The buffering state, which follows the offer. NULL unless it may be fetched before it is matched.
 */
static struct weft_buffering *weft_store_buffering(const struct weft_message *message)
{
	if (!(message->flags & WEFT_FRAME_BUFFER))
		return NULL;
	return (struct weft_buffering *)(message->bytes + message->stored) - 1;
}

/*
 * Whether to fetch an offer before it is matched. Not if the user has set the eager limit, which
 * then bounds the unexpected messages that we keep whole.
 */
static bool weft_store_may_buffer(const struct weft_arrival *arrival)
{
	return arrival->envelope.flags & WEFT_FRAME_BUFFER && arrival->size &&
	       arrival->size <= WEFT_BUFFERED_MAX &&
	       (arrival->peer->worker->params.eager_limit == WEFT_PARAM_AUTO ||
		weft_buffering_is_prompt(arrival->peer, arrival->size));
}

static uint64_t weft_store_offer_hash(const struct weft_peer *peer, uint64_t id)
{
	return weft_hash_mix((uintptr_t)peer, id);
}

static __attribute__((noinline)) void weft_store_warn(struct weft_endpoint *endpoint)
{
	char name[WEFT_ADDR_TEXT];

	endpoint->matcher.warned = true;
	weft_warn(FI_LOG_EP_DATA,
		  "unexpected messages at %s take %zu bytes: senders now send headers only "
		  "(FI_OFI_WEFT_UNEXPECTED_BUDGET)\n",
		  weft_addr_text(&endpoint->name, name), endpoint->matcher.stored);
}

void weft_store_review_credit(struct weft_endpoint *endpoint)
{
	const struct weft_params *params = &endpoint->worker->params;
	size_t budget = params->unexpected_budget;
	enum weft_credit credit = WEFT_CREDIT_OPEN;

	/* The margin keeps the credit from changing with every message. */
	if (endpoint->matcher.stored >= (endpoint->credit ? budget - budget / 8 : budget))
		credit = WEFT_CREDIT_HEADERS;
	if (params->unexpected_cap && endpoint->matcher.stored >= params->unexpected_cap)
		credit = WEFT_CREDIT_NONE;
	if (weft_likely(credit == endpoint->credit))
		return;
	if (budget && endpoint->matcher.stored >= budget && !endpoint->matcher.warned)
		weft_store_warn(endpoint);
	weft_endpoint_set_credit(endpoint, credit);
}

void weft_store_charge(const struct weft_message *message, size_t cost)
{
	struct weft_endpoint *endpoint = weft_store_peer(message)->endpoint;

	weft_store_peer(message)->counters.unexpected_bytes += cost;
	endpoint->matcher.stored += cost;
	weft_store_review_credit(endpoint);
}

/* sign is 1, or -1 to take the message out of the accounts. */
static void weft_store_account(const struct weft_message *message, size_t sign)
{
	weft_store_peer(message)->counters.unexpected_depth += sign;
	weft_store_charge(message, sign * weft_heap_cost(sizeof(*message) + message->stored));
}

bool weft_store_add(const struct weft_arrival *arrival)
{
	struct weft_peer *peer = arrival->peer;
	struct weft_endpoint *endpoint = peer->endpoint;
	const struct weft_offer *offer = arrival->offer;
	bool buffered = weft_store_may_buffer(arrival);
	size_t stored = offer ? offsetof(struct weft_stored_offer, offer) + weft_offer_size(offer) +
					(buffered ? sizeof(struct weft_buffering) : 0)
			      : arrival->size;
	struct weft_message *message =
		weft_heap_get(&peer->worker->heap, sizeof(*message) + stored);

	if (!message)
		return false;
	message->sender = &weft_peer_get(peer)->holder;
	message->tag = arrival->envelope.tag;
	message->data = arrival->envelope.data;
	message->flags = (uint8_t)(arrival->envelope.flags & ~(buffered ? 0U : WEFT_FRAME_BUFFER));
	message->stored = (uint32_t)stored;
	message->offered = offer;
	message->claimed = false;
	message->arrived =
		weft_worker_stamp(peer->worker) >> WEFT_ARRIVED_SHIFT & WEFT_ARRIVED_MASK;
	weft_trace_fast(endpoint, peer, "stores an unexpected %s of %zu bytes: tag %#" PRIx64,
			offer ? "offer" : "message", arrival->size, message->tag);
	if (offer) {
		memcpy(&weft_store_offer(message)->offer, offer, weft_offer_size(offer));
		weft_hash_insert(&endpoint->matcher.offers, &weft_store_offer(message)->node,
				 weft_store_offer_hash(peer, offer->id));
	} else {
		weft_copy(message->bytes, arrival->payload, stored);
	}
	weft_unexpected_add(
		&weft_matcher_inbox(&endpoint->matcher, message->flags & WEFT_FRAME_TAGGED)
			 ->unexpected,
		message);
	weft_store_account(message, 1);
	if (buffered)
		weft_buffering_init(weft_store_buffering(message), message, arrival->size);
	return true;
}

static void weft_store_unlist(struct weft_endpoint *endpoint, struct weft_message *message)
{
	weft_unexpected_remove(
		&weft_matcher_inbox(&endpoint->matcher, message->flags & WEFT_FRAME_TAGGED)
			 ->unexpected,
		message);
	if (message->offered)
		weft_hash_remove(&endpoint->matcher.offers, &weft_store_offer(message)->node);
}

void weft_store_drop(struct weft_message *message)
{
	struct weft_peer *peer = weft_store_peer(message);
	struct weft_endpoint *endpoint = peer->endpoint;

	if (message->claimed) {
		weft_list_cut(&message->node);
		weft_hash_remove(&endpoint->matcher.claims, &message->claim.node);
	} else {
		weft_store_unlist(endpoint, message);
	}
	if (weft_store_buffering(message))
		weft_buffering_fini(weft_store_buffering(message));
	weft_store_account(message, (size_t)-1);
	weft_heap_put(&peer->worker->heap, message, sizeof(*message) + message->stored);
	weft_peer_put(peer);
}

void weft_store_cancel_offer(struct weft_message *message)
{
	if (message->claimed)
		weft_store_offer(message)->offer.canceled = true;
	else
		weft_store_drop(message);
}

void weft_store_clear(struct weft_endpoint *endpoint)
{
	struct weft_list *lists[] = { &endpoint->matcher.claimed,
				      &endpoint->matcher.inboxes[0].unexpected.messages,
				      &endpoint->matcher.inboxes[1].unexpected.messages };

	for (size_t i = 0; i < weft_count(lists); i++) {
		weft_list_each_safe (node, lists[i])
			weft_store_drop(weft_owner(node, struct weft_message, node));
	}
}

void weft_store_view(const struct weft_message *message, struct weft_arrival *arrival)
{
	const struct weft_offer *offer =
		message->offered ? &weft_store_offer(message)->offer : NULL;
	const struct weft_buffering *buffering = weft_store_buffering(message);

	*arrival = (struct weft_arrival){
		.peer = weft_store_peer(message),
		.envelope = { message->tag, message->data, message->flags },
		.size = offer ? offer->size : message->stored,
		.payload = message->bytes,
		.offer = offer,
		.fetch = buffering ? buffering->fetch : NULL,
	};
	if (buffering && buffering->data) {
		arrival->payload = buffering->data;
		arrival->offer = NULL;
	}
}

uint64_t weft_store_age(const struct weft_message *message, uint64_t now)
{
	return (((now >> WEFT_ARRIVED_SHIFT) - message->arrived) & WEFT_ARRIVED_MASK)
	       << WEFT_ARRIVED_SHIFT;
}

void weft_store_claim(struct weft_message *message, void *context)
{
	struct weft_endpoint *endpoint = weft_store_peer(message)->endpoint;

	weft_store_unlist(endpoint, message);
	message->claimed = true;
	message->claim.context = context;
	weft_list_append(&endpoint->matcher.claimed, &message->node);
	weft_hash_insert(&endpoint->matcher.claims, &message->claim.node,
			 weft_hash_mix(0, (uintptr_t)context));
}

struct weft_message *weft_store_find_claim(struct weft_endpoint *endpoint, const void *context)
{
	weft_hash_each (node, &endpoint->matcher.claims, weft_hash_mix(0, (uintptr_t)context)) {
		struct weft_message *message = weft_owner(node, struct weft_message, claim.node);

		if (message->claim.context == context)
			return message;
	}
	return NULL;
}

struct weft_message *weft_store_find_offer(struct weft_peer *peer, uint64_t id)
{
	weft_hash_each (node, &peer->endpoint->matcher.offers, weft_store_offer_hash(peer, id)) {
		struct weft_message *message = weft_owner(node, struct weft_message, bytes);
		const struct weft_offer *offer = &weft_store_offer(message)->offer;
		const struct weft_buffering *buffering = weft_store_buffering(message);

		if (weft_store_peer(message) == peer && offer->id == id &&
		    !weft_offer_is_stale(offer, peer) && !(buffering && buffering->size))
			return message;
	}
	return NULL;
}
