/* A message at its receiver, in one form, whether it is fresh from a packet or was stored. */
#ifndef WEFT_ARRIVAL_H
#define WEFT_ARRIVAL_H

#include "protocol/sink.h"

struct weft_arrival {
	struct weft_peer *peer;         /* the sender */
	struct weft_envelope envelope;  /* tag, CQ data and frame flags */
	size_t size;                    /* bytes in the whole message */
	const uint8_t *payload;         /* the message's data, if offer is NULL */
	const struct weft_offer *offer; /* how to fetch a rendezvous message; or NULL */
	struct weft_op *fetch; /* the op that is already buffering the offer's data, or NULL */
};

#endif
