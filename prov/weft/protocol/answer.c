#include "protocol/answer.h"

#include "peer/lease.h"
#include "peer/output.h"
#include "peer/user_memory.h"

static enum weft_blocker weft_answer_write(struct weft_peer *peer, uint64_t id, uint64_t code,
					   size_t size, uint8_t **payload)
{
	struct weft_frame frame = {
		.type = WEFT_FRAME_DONE, .id = id, .code = code, .payload_size = size
	};

	/* Version 1.0 takes a cause that it does not know for a malformed packet. */
	if (code == FI_WEFT_DEVICE_MEMORY && !(peer->hot->terms.features & WEFT_FEATURE_SEGMENTS))
		frame.code = FI_WEFT_BAD_ACCESS;
	return weft_output_frame(peer, &frame, payload);
}

static enum weft_blocker weft_answer_step(struct weft_op *op)
{
	uint8_t *payload;
	enum weft_blocker blocker =
		weft_answer_write(op->peer, op->remote, op->answer.code, op->size, &payload);

	if (blocker)
		return blocker;
	weft_copy(payload, op->copy, op->size);
	weft_op_end(op, 0);
	return WEFT_NOT_BLOCKED;
}

void weft_answer_schedule(struct weft_op *op, enum fi_weft_cause code, size_t size)
{
	op->answer.code = code;
	op->size = size;
	weft_op_schedule(op, WEFT_PENDING_ANSWERS, weft_answer_step);
}

/*
 * Writes a DONE at once, without an op. Returns where its payload goes, or NULL if it must be
 * queued.
 */
static uint8_t *weft_answer_now(struct weft_peer *peer, uint64_t id, enum fi_weft_cause code,
				size_t size)
{
	uint8_t *payload;

	if (peer->conn.state != WEFT_CONN_UP ||
	    !weft_list_empty(&peer->hot->queues[WEFT_PENDING_ANSWERS]))
		return NULL;
	weft_peer_ready(peer);
	return weft_answer_write(peer, id, code, size, &payload) ? NULL : payload;
}

struct weft_op *weft_answer_open(struct weft_peer *peer, uint64_t id, size_t size)
{
	struct weft_op *op = weft_op_open_with_copy(peer, size);

	if (op)
		op->remote = id;
	return op;
}

bool weft_answer(struct weft_peer *peer, uint64_t id, enum fi_weft_cause code, size_t size,
		 uint8_t **payload)
{
	uint8_t *place = weft_answer_now(peer, id, code, size);

	if (!place) {
		struct weft_op *op = weft_answer_open(peer, id, size);

		if (!op)
			return false;
		weft_answer_schedule(op, code, size);
		place = op->copy;
	}
	if (payload)
		*payload = place;
	return true;
}

void weft_answer_with(struct weft_op *op, enum fi_weft_cause code)
{
	weft_op_complete(op, (int)code);
	weft_answer_schedule(op, code, 0);
}

static bool weft_answer_is_possible(const struct weft_op *op, const struct weft_frame *frame)
{
	switch (frame->code) {
	case FI_WEFT_OK:
		if (op->role == WEFT_ROLE_SINK || op->role == WEFT_ROLE_READER)
			return false;
		return frame->payload_size == (op->role == WEFT_ROLE_FETCH ? op->size : 0);
	case FI_WEFT_CANCELED:
	case FI_WEFT_BAD_KEY:
	case FI_WEFT_BAD_RANGE:
	case FI_WEFT_BAD_ACCESS:
	case FI_WEFT_DEVICE_MEMORY:
		/* A source closes the link to revoke its memory, so no read can be in flight. */
		return !frame->payload_size &&
		       !(op->role == WEFT_ROLE_SINK && weft_op_is_exposed(op));
	default:
		return false;
	}
}

int weft_answer_take(struct weft_peer *peer, const struct weft_frame *frame)
{
	struct weft_op *op = weft_op_find(peer, frame->id);
	int cause = (int)frame->code;

	if (!op)
		return 0;
	if (!weft_answer_is_possible(op, frame))
		return FI_WEFT_PROTOCOL;
	/* Only the sink knows how much of a striped transfer each link has carried. */
	if (!frame->code && op->role == WEFT_ROLE_SOURCE && weft_op_is_exposed(op))
		*(op->stripe ? &weft_peer_rare_counters(peer)->core_sent_bytes
			     : &peer->hot->link->bytes_sent) += op->size;
	if (!frame->code && op->role == WEFT_ROLE_REQUEST && op->kind & FI_RMA)
		weft_lease_note_answer(op);
	if (!op->abandoned && frame->payload_size)
		cause = weft_user_scatter(peer->endpoint, op->iov, 0, frame->payload,
					  frame->payload_size);
	weft_op_end(op, cause);
	return 0;
}
