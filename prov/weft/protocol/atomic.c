#include "protocol/atomic.h"

#include <rdma/fi_domain.h>

#include "protocol/answer.h"
#include "protocol/initiator.h"
#include "protocol/target.h"
#include "util/iov.h"

#define WEFT_ATOMIC_CODE_BITS 24

/* How many arrays of elements the frame carries: none, operands, or operands and compare values. */
static size_t weft_atomic_arrays(enum weft_atomic_form form, unsigned op)
{
	return form == WEFT_ATOMIC_COMPARE ? 2 : op != FI_ATOMIC_READ;
}

static enum weft_blocker weft_atomic_step(struct weft_op *op)
{
	enum weft_blocker blocker;
	struct weft_frame frame;
	uint8_t *payload;

	weft_initiator_describe(op, WEFT_FRAME_ATOMIC, &frame);
	frame.code = op->atomic.code;
	frame.payload_size = op->copy_size;
	blocker = weft_initiator_send(
		op, &frame, op->kind & FI_READ ? WEFT_ROLE_FETCH : WEFT_ROLE_REQUEST, &payload);
	if (blocker)
		return blocker;
	weft_copy(payload, op->copy, op->copy_size);
	weft_peer_rare_counters(op->peer)->atomics_started++;
	return WEFT_NOT_BLOCKED;
}

bool weft_atomic_prepare(struct weft_op *op, const struct weft_atomic *atomic)
{
	size_t arrays = weft_atomic_arrays(atomic->form, atomic->op);

	if (!weft_op_reserve_copy(op, arrays * atomic->size))
		return false;
	if (arrays > 0 && atomic->size)
		weft_iov_gather(op->copy, atomic->operands, 0, atomic->size);
	if (arrays > 1 && atomic->size)
		weft_iov_gather((char *)op->copy + atomic->size, atomic->compares, 0, atomic->size);
	op->atomic.code = atomic->form | atomic->datatype << 8 | atomic->op << 16;
	op->step = weft_atomic_step;
	return true;
}

/* Fills in all but the operands. Returns the size of an element, or 0 if the frame is bad. */
static size_t weft_atomic_decode(struct weft_atomic *atomic, const struct weft_frame *frame)
{
	uint64_t size;
	size_t element;

	atomic->form = (enum weft_atomic_form)(frame->code & 0xff);
	atomic->datatype = frame->code >> 8 & 0xff;
	atomic->op = frame->code >> 16 & 0xff;
	element = weft_arithmetic_size(atomic->form, atomic->datatype, atomic->op);
	if (!element || frame->code >> WEFT_ATOMIC_CODE_BITS ||
	    !weft_ranges_size(frame->targets, frame->target_count, &size) ||
	    size > WEFT_ATOMIC_SIZE ||
	    frame->payload_size != size * weft_atomic_arrays(atomic->form, atomic->op))
		return 0;
	for (size_t i = 0; i < frame->target_count; i++) {
		if (frame->targets[i].size % element)
			return 0;
	}
	atomic->size = size;
	return element;
}

static uint64_t weft_atomic_access(const struct weft_atomic *atomic)
{
	return (atomic->form != WEFT_ATOMIC_PLAIN ? FI_REMOTE_READ : 0) |
	       (atomic->op != FI_ATOMIC_READ ? FI_REMOTE_WRITE : 0);
}

static void weft_atomic_apply(const struct weft_atomic *atomic, size_t element,
			      const struct weft_frame *frame, const struct iovec *iov,
			      uint8_t *before)
{
	size_t arrays = weft_atomic_arrays(atomic->form, atomic->op);

	for (size_t i = 0, done = 0; i < frame->target_count; done += iov[i++].iov_len) {
		if (!iov[i].iov_len)
			continue;
		weft_arithmetic_apply(atomic->datatype, atomic->op, iov[i].iov_base,
				      arrays > 0 ? frame->payload + done : NULL,
				      arrays > 1 ? frame->payload + atomic->size + done : NULL,
				      before ? before + done : NULL, iov[i].iov_len / element);
	}
}

int weft_atomic_take(struct weft_peer *peer, const struct weft_frame *frame)
{
	struct iovec iov[WEFT_IOV_LIMIT];
	struct weft_atomic atomic;
	size_t element = weft_atomic_decode(&atomic, frame);
	bool fetches = atomic.form != WEFT_ATOMIC_PLAIN;
	enum fi_weft_cause cause;
	uint8_t *before;

	if (!element)
		return FI_WEFT_PROTOCOL;
	cause = weft_target_resolve(peer, frame, FI_ATOMIC | weft_atomic_access(&atomic), iov);
	if (cause)
		return weft_answer_refusal(peer, frame->reply, cause);
	if (!weft_target_reserve(peer->endpoint, &frame->envelope))
		return FI_WEFT_NO_MEMORY;
	if (!weft_answer(peer, frame->reply, FI_WEFT_OK, fetches ? atomic.size : 0, &before)) {
		weft_target_unreserve(peer->endpoint, &frame->envelope);
		return FI_WEFT_NO_MEMORY;
	}
	weft_atomic_apply(&atomic, element, frame, iov, fetches ? before : NULL);
	if (atomic.op != FI_ATOMIC_READ)
		weft_regions_count_write(&peer->worker->domain->regions, frame->targets,
					 frame->target_count);
	weft_peer_rare_counters(peer)->atomics_served++;
	weft_target_report(peer, &frame->envelope,
			   FI_ATOMIC | (fetches ? FI_REMOTE_READ : FI_REMOTE_WRITE), atomic.size);
	return 0;
}
