/* What starting a read, a write and an atomic have in common. */
#ifndef WEFT_INITIATOR_H
#define WEFT_INITIATOR_H

#include "peer/op.h"
#include "peer/output.h"

/* Roughly the bytes that the target needs to keep one request or its answer, without the data. */
#define WEFT_REQUEST_COST 512

/* Fills in a frame with the op's envelope and targets. */
static inline void weft_initiator_describe(const struct weft_op *op, enum weft_frame_type type,
					   struct weft_frame *frame)
{
	*frame = (struct weft_frame){ .type = type,
				      .envelope = op->envelope,
				      .target_count = op->targets.count };
	memcpy(frame->targets, op->targets.ranges,
	       op->targets.count * sizeof(op->targets.ranges[0]));
}

/* Marks the op as started, and charges the peer's load for an answer with answer_size bytes. */
static inline void weft_initiator_begin(struct weft_op *op, size_t answer_size)
{
	op->requested = (uint32_t)answer_size + WEFT_REQUEST_COST;
	weft_op_enter(op, WEFT_PHASE_STARTED);
}

/* Writes the frame like weft_output_frame, and has the op wait for its answer in this role. */
static inline enum weft_blocker weft_initiator_send(struct weft_op *op, struct weft_frame *frame,
						    enum weft_role role, uint8_t **payload)
{
	enum weft_blocker blocker = weft_op_assign_id(op);

	frame->reply = op->id;
	if (!blocker)
		blocker = weft_output_frame(op->peer, frame, payload);
	if (blocker)
		return blocker;
	op->role = role;
	op->bulk = role == WEFT_ROLE_READER;
	weft_op_park(op);
	weft_initiator_begin(op, role == WEFT_ROLE_FETCH ? op->size : 0);
	return WEFT_NOT_BLOCKED;
}

#endif
