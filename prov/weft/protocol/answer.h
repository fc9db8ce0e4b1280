/*
 * The DONE frame, which ends every operation that a peer has named. Here and throughout protocol/,
 * a frame's handler returns 0, or a cause for which the link is closed; then it has changed
 * nothing.
 */
#ifndef WEFT_ANSWER_H
#define WEFT_ANSWER_H

#include "peer/op.h"

/*
 * Answers the peer's operation id. The caller fills *payload before the lock is released; payload
 * may be NULL if size is 0. Returns false without memory.
 */
bool weft_answer(struct weft_peer *peer, uint64_t id, enum fi_weft_cause code, size_t size,
		 uint8_t **payload);

/* The same for an operation that we will not carry out. Returns as a handler does. */
static inline int weft_answer_refusal(struct weft_peer *peer, uint64_t id, enum fi_weft_cause code)
{
	return weft_answer(peer, id, code, 0, NULL) ? 0 : FI_WEFT_NO_MEMORY;
}

/* Ends an operation, and answers its other half with what remains of it. */
void weft_answer_with(struct weft_op *op, enum fi_weft_cause code);

int weft_answer_take(struct weft_peer *peer, const struct weft_frame *frame);

#endif
