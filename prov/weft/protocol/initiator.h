/* What starting a read, a write and an atomic have in common. */
#ifndef WEFT_INITIATOR_H
#define WEFT_INITIATOR_H

#include "peer/op.h"
#include "peer/stream.h"

/* About what an operation costs the peer that must keep it, or its answer. */
#define WEFT_REQUEST_COST 512

static inline void weft_initiator_describe(const struct weft_op *op, enum weft_frame_type type,
					   struct weft_frame *frame)
{
	*frame = (struct weft_frame){ .type = type,
				      .envelope = op->envelope,
				      .target_count = op->target_count };
	memcpy(frame->targets, op->targets, op->target_count * sizeof(op->targets[0]));
}

static inline void weft_initiator_begin(struct weft_op *op, size_t answer_size)
{
	op->requested = answer_size + WEFT_REQUEST_COST;
	weft_op_enter(op, WEFT_PHASE_STARTED);
}

/* Sends the frame and has op await its answer. Returns as weft_stream_write does. */
static inline uint8_t *weft_initiator_send(struct weft_op *op, struct weft_frame *frame,
					   enum weft_role role)
{
	uint8_t *payload;

	if (!weft_op_assign_id(op))
		return NULL;
	frame->reply = op->id;
	payload = weft_stream_write(op->peer, frame);
	if (!payload)
		return NULL;
	op->role = role;
	op->bulk = role == WEFT_ROLE_READER;
	weft_op_park(op);
	weft_initiator_begin(op, role == WEFT_ROLE_FETCH ? op->size : 0);
	return payload;
}

#endif
