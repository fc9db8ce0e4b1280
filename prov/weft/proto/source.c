#include "proto/source.h"

#include "peer/stream.h"
#include "util/iov.h"

bool weft_source_announce(struct weft_op *op, struct weft_frame *frame, bool lend)
{
	struct weft_peer *peer = op->peer;

	if (!weft_op_name(op))
		return false;
	if (lend && peer->hub->params.zero_copy && !op->mr_count)
		weft_op_register(op, FI_REMOTE_READ, op->sources);
	frame->reply = op->id;
	frame->link = peer->link->remote_id;
	frame->source_count = op->mr_count;
	memcpy(frame->sources, op->sources, op->mr_count * sizeof(op->sources[0]));
	if (!weft_stream_write(peer, frame))
		return false;
	op->role = WEFT_ROLE_SOURCE;
	op->lost = weft_op_deregister;
	weft_op_park(op);
	return true;
}

static bool weft_source_step(struct weft_op *op)
{
	struct weft_peer *peer = op->peer;
	const struct weft_frame frame = {
		.type = WEFT_FRAME_DATA,
		.id = op->remote,
		.offset = op->done,
		.payload_size = weft_min(op->asked - op->done,
					 peer->stream.packet_size - WEFT_PACKET_OVERHEAD),
	};
	uint8_t *payload = weft_stream_write(peer, &frame);

	if (!payload)
		return false;
	weft_iov_gather(payload, op->iov, op->done, frame.payload_size);
	op->done += frame.payload_size;
	if (op->done == op->asked)
		weft_op_park(op);
	return true;
}

int weft_source_take_pull(struct weft_peer *peer, const struct weft_frame *frame)
{
	struct weft_op *op = weft_op_find(peer, frame->id);

	if (!op)
		return 0;
	if (op->role != WEFT_ROLE_SOURCE || op->streaming || !frame->size ||
	    frame->offset > op->size || frame->size > op->size - frame->offset)
		return FI_WEFT_PROTOCOL;
	weft_op_deregister(op);
	op->streaming = true;
	op->remote = frame->reply;
	op->done = frame->offset;
	op->asked = frame->offset + frame->size;
	weft_op_schedule(op, WEFT_LANE_DATA, weft_source_step);
	return 0;
}
