/* A message that travels whole, in one frame. */
#ifndef WEFT_EAGER_H
#define WEFT_EAGER_H

#include "peer/op.h"
#include "peer/stream.h"
#include "util/iov.h"

/* Returns as weft_stream_take does. */
static weft_inline bool weft_eager_write(struct weft_peer *peer,
					 const struct weft_envelope *envelope,
					 const struct iovec *iov, size_t size)
{
	uint8_t *place = weft_stream_take(peer, weft_envelope_size(envelope->flags) + size);

	if (weft_unlikely(!place))
		return false;
	weft_iov_gather(weft_envelope_encode(envelope, WEFT_FRAME_MESSAGE, size, place), iov, 0,
			size);
	peer->stream.open->must_deliver = true;
	peer->counters.eager_sent++;
	peer->counters.eager_sent_bytes += size;
	return true;
}

/* Notes that the message just written is reported as done before it is acknowledged. */
static inline void weft_eager_note_completed(struct weft_peer *peer,
					     const struct weft_envelope *envelope, uint64_t flags)
{
	peer->stream.open->completed++;
	if (flags & WEFT_NO_CONTEXT)
		peer->stream.open->injects[envelope->flags & WEFT_FRAME_TAGGED]++;
}

/* Whether a send may leave now without waiting for its receive. */
bool weft_eager_suits(const struct weft_op *op);

/* The step of a send that could not take the shortest way. */
bool weft_eager_step(struct weft_op *op);

#endif
