/*
 * The DONE frame, which ends an operation of the peer's that has a wire id.
 *
 * Throughout protocol/, the worker's lock must be held unless a header says otherwise. A function
 * that takes a frame is its handler. It returns 0, or a cause for which the link is closed; in that
 * case it has changed nothing.
 */
#ifndef WEFT_ANSWER_H
#define WEFT_ANSWER_H

#include "peer/op.h"

/*
 * Sends or queues a DONE for the peer's wire id. The caller writes size bytes at *payload before
 * the lock is released; payload may be NULL if size is 0. Returns false without memory.
 */
bool weft_answer(struct weft_peer *peer, uint64_t id, enum fi_weft_cause code, size_t size,
		 uint8_t **payload);

/*
 * For work that may fail, and must not be repeated for want of memory: makes the op of a DONE, with
 * size bytes in op->copy. NULL without memory. weft_answer_schedule must follow.
 */
struct weft_op *weft_answer_open(struct weft_peer *peer, uint64_t id, size_t size);
/* Queues the op as a DONE, with the first size bytes of op->copy. */
void weft_answer_schedule(struct weft_op *op, enum fi_weft_cause code, size_t size);

/* Answers an operation that we will not carry out. Returns as a frame's handler does. */
static inline int weft_answer_refusal(struct weft_peer *peer, uint64_t id, enum fi_weft_cause code)
{
	return weft_answer(peer, id, code, 0, NULL) ? 0 : FI_WEFT_NO_MEMORY;
}

/* Completes the op, and reuses it to send a DONE to op->remote, so this cannot fail. */
void weft_answer_with(struct weft_op *op, enum fi_weft_cause code);

int weft_answer_take(struct weft_peer *peer, const struct weft_frame *frame);

#endif
