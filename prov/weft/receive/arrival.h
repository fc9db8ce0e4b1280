/* A message at its receiver, in one form, whether it is fresh from a packet or was stored. */
#ifndef WEFT_ARRIVAL_H
#define WEFT_ARRIVAL_H

#include "protocol/sink.h"

struct weft_arrival {
	struct weft_peer *peer;
	struct weft_envelope envelope;
	size_t size;
	const uint8_t *payload;
	const struct weft_offer *offer; /* instead of the payload */
	struct weft_op *fetch;          /* that is already bringing the offer's data, or NULL */
};

#endif
