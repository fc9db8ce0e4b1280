#include "protocol/atomic.h"

#include <rdma/fi_domain.h>

#include "protocol/answer.h"
#include "protocol/initiator.h"
#include "protocol/target.h"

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

int weft_atomic_prepare(struct weft_op *op, const struct weft_atomic *atomic)
{
	const struct weft_endpoint *endpoint = op->peer->endpoint;
	size_t arrays = weft_atomic_arrays(atomic->form, atomic->op), size = atomic->size;
	int cause = weft_op_reserve_copy(op, arrays * size) ? 0 : FI_WEFT_NO_MEMORY;

	if (!cause && arrays > 0 && size)
		cause = weft_user_gather(endpoint, op->copy, atomic->operands, 0, size);
	if (!cause && arrays > 1 && size)
		cause = weft_user_gather(endpoint, (char *)op->copy + size, atomic->compares, 0,
					 size);
	op->atomic.code = atomic->form | atomic->datatype << 8 | atomic->op << 16;
	op->step = weft_atomic_step;
	return cause;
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

/* Applies the atomic to one range, which begins at offset among all of them. before may be NULL. */
static void weft_atomic_apply(const struct weft_atomic *atomic, size_t element,
			      const struct weft_frame *frame, const struct iovec *range,
			      size_t offset, uint8_t *before)
{
	size_t arrays = weft_atomic_arrays(atomic->form, atomic->op);

	if (range->iov_len)
		weft_arithmetic_apply(atomic->datatype, atomic->op, range->iov_base,
				      arrays > 0 ? frame->payload + offset : NULL,
				      arrays > 1 ? frame->payload + atomic->size + offset : NULL,
				      before ? before + offset : NULL, range->iov_len / element);
}

/*
 * Applies the atomic to a copy of a GPU's memory, and writes that back if it has changed. One lock
 * keeps the process's other such atomics out meanwhile. Returns a cause.
 */
static int weft_atomic_apply_by_copy(const struct weft_endpoint *endpoint,
				     const struct weft_atomic *atomic, size_t element,
				     const struct weft_frame *frame, const struct iovec *range,
				     size_t offset, uint8_t *before)
{
	static struct weft_lock lock;
	_Alignas(64) uint8_t values[WEFT_ATOMIC_SIZE];
	size_t size = range->iov_len;
	int cause;

	weft_lock(&lock);
	cause = weft_user_gather(endpoint, values, range, 0, size);
	if (!cause)
		weft_atomic_apply(atomic, element, frame, &(struct iovec){ values, size }, offset,
				  before);
	if (!cause && memcmp(values, before + offset, size) != 0)
		cause = weft_user_scatter(endpoint, range, 0, values, size);
	weft_unlock(&lock);
	return cause;
}

/*
 * Serves an atomic of which some range is on a GPU. Returns as a frame's handler does, and sets
 * *result to the cause that the peer is told.
 */
static int weft_atomic_serve_on_gpu(struct weft_peer *peer, const struct weft_atomic *atomic,
				    size_t element, const struct weft_frame *frame,
				    const struct iovec *iov, int *result)
{
	struct weft_op *answer = weft_answer_open(peer, frame->reply, atomic->size);

	if (!answer)
		return FI_WEFT_NO_MEMORY;
	for (size_t i = 0, done = 0; i < frame->target_count && !*result;
	     done += iov[i++].iov_len) {
		/* A range in host memory must stay atomic with the processor's own instructions. */
		if (weft_user_locate(peer->endpoint, &iov[i]).driver)
			*result = weft_atomic_apply_by_copy(peer->endpoint, atomic, element, frame,
							    &iov[i], done, answer->copy);
		else
			weft_atomic_apply(atomic, element, frame, &iov[i], done, answer->copy);
	}
	weft_answer_schedule(answer, *result,
			     *result || atomic->form == WEFT_ATOMIC_PLAIN ? 0 : atomic->size);
	return 0;
}

/* Serves one in host memory. Returns as a frame's handler does. */
static int weft_atomic_serve(struct weft_peer *peer, const struct weft_atomic *atomic,
			     size_t element, const struct weft_frame *frame,
			     const struct iovec *iov)
{
	bool fetches = atomic->form != WEFT_ATOMIC_PLAIN;
	uint8_t *before;

	if (!weft_answer(peer, frame->reply, FI_WEFT_OK, fetches ? atomic->size : 0, &before))
		return FI_WEFT_NO_MEMORY;
	for (size_t i = 0, done = 0; i < frame->target_count; done += iov[i++].iov_len)
		weft_atomic_apply(atomic, element, frame, &iov[i], done, fetches ? before : NULL);
	return 0;
}

int weft_atomic_take(struct weft_peer *peer, const struct weft_frame *frame)
{
	struct weft_resolved memory;
	struct weft_atomic atomic;
	size_t element = weft_atomic_decode(&atomic, frame);
	bool fetches = atomic.form != WEFT_ATOMIC_PLAIN;
	int cause, result = FI_WEFT_OK;

	if (!element)
		return FI_WEFT_PROTOCOL;
	cause = weft_target_resolve(peer, frame, FI_ATOMIC | weft_atomic_access(&atomic), &memory);
	if (cause)
		return weft_answer_refusal(peer, frame->reply, cause);
	if (!weft_target_reserve(peer->endpoint, &frame->envelope))
		return FI_WEFT_NO_MEMORY;
	cause = weft_target_is_on_gpu(peer, frame, &memory)
			? weft_atomic_serve_on_gpu(peer, &atomic, element, frame, memory.iov,
						   &result)
			: weft_atomic_serve(peer, &atomic, element, frame, memory.iov);
	if (cause || result) {
		weft_target_unreserve(peer->endpoint, &frame->envelope);
		return cause;
	}
	if (atomic.op != FI_ATOMIC_READ)
		weft_regions_count_write(&peer->worker->domain->regions, frame->targets,
					 frame->target_count);
	weft_peer_rare_counters(peer)->atomics_served++;
	weft_target_report(peer, &frame->envelope,
			   FI_ATOMIC | (fetches ? FI_REMOTE_READ : FI_REMOTE_WRITE), atomic.size);
	return 0;
}
