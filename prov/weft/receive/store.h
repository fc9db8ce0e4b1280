/* Keeps unexpected messages: their memory, the credit that follows from it, and claims. */
#ifndef WEFT_STORE_H
#define WEFT_STORE_H

#include "peer/endpoint.h"
#include "receive/arrival.h"

/* The peer that a stored message came from. */
static inline struct weft_peer *weft_store_peer(const struct weft_message *message)
{
	return weft_owner(message->sender, struct weft_peer, holder);
}

/* Stores an unexpected message or offer. False without memory. */
bool weft_store_add(const struct weft_arrival *arrival);
void weft_store_drop(struct weft_message *message);
void weft_store_clear(struct weft_endpoint *endpoint);

/* Charges cost bytes for the message to the unexpected budget. A negated cost refunds them. */
void weft_store_charge(const struct weft_message *message, size_t cost);
/*
 * Drops an offer that its sender canceled during the fetch. If claimed, it stays, to fail the
 * claim.
 */
void weft_store_cancel_offer(struct weft_message *message);

/* Describes a stored message as an arrival, which is valid until the message is dropped. */
void weft_store_view(const struct weft_message *message, struct weft_arrival *arrival);
/* For how long it has been stored, to half a second. now is on the system's clock. */
uint64_t weft_store_age(const struct weft_message *message, uint64_t now);

/* Hides the message from all but weft_store_find_claim. */
void weft_store_claim(struct weft_message *message, void *context);
struct weft_message *weft_store_find_claim(struct weft_endpoint *endpoint, const void *context);

/* Finds an offer of the peer's present session that has been neither fetched nor claimed. */
struct weft_message *weft_store_find_offer(struct weft_peer *peer, uint64_t id);

/* Sets the endpoint's credit from the memory that its unexpected messages take. */
void weft_store_review_credit(struct weft_endpoint *endpoint);

#endif
