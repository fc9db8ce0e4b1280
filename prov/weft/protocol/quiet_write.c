#include "protocol/quiet_write.h"

#include "peer/output.h"

static enum weft_blocker weft_quiet_write_refusal_step(struct weft_op *op)
{
	const struct weft_frame frame = { .type = WEFT_FRAME_DONE,
					  .id = op->remote,
					  .code = op->answer.code };
	enum weft_blocker blocker = weft_output_frame(op->peer, &frame, NULL);

	if (!blocker)
		weft_op_await_ack(op);
	return blocker;
}

/* After the last refusal the initiator needs a packet, to complete its other writes. */
static void weft_quiet_write_end_refusal(struct weft_op *op, int cause)
{
	struct weft_hot *hot = op->peer->hot;

	if (!cause && !--hot->terms.refusals)
		weft_stream_hasten_ack(&hot->stream);
}

int weft_quiet_write_refuse(struct weft_peer *peer, uint64_t id, enum fi_weft_cause code)
{
	struct weft_op *op = weft_op_open(peer);

	if (!op)
		return FI_WEFT_NO_MEMORY;
	peer->hot->terms.refusals++;
	op->remote = id;
	op->answer.code = code;
	op->report = weft_quiet_write_end_refusal;
	weft_op_schedule(op, WEFT_PENDING_ANSWERS, weft_quiet_write_refusal_step);
	return 0;
}
