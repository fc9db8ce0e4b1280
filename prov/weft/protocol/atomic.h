/* Atomics: an ATOMIC frame, which the target applies in software and in order, and a DONE. */
#ifndef WEFT_ATOMIC_H
#define WEFT_ATOMIC_H

#include "peer/op.h"
#include "protocol/arithmetic.h"

/* What an atomic adds to a struct weft_tx_request, whose iov takes the result, if there is one. */
struct weft_atomic {
	enum weft_atomic_form form;
	unsigned datatype;
	unsigned op;
	size_t size; /* bytes in all the elements */
	struct iovec operands[WEFT_IOV_LIMIT];
	struct iovec compares[WEFT_IOV_LIMIT];
};

/* Copies the operands into an accepted operation, and sets its step. Returns a cause. */
int weft_atomic_prepare(struct weft_op *op, const struct weft_atomic *atomic);

int weft_atomic_take(struct weft_peer *peer, const struct weft_frame *frame);

#endif
