#include "receive/assembly.h"

#include "receive/match.h"

/* Nobody waits for an assembly. Having a report makes a closing endpoint discard it. */
static void weft_assembly_report(struct weft_op *op, int cause)
{
}

/* An assembly is an op, so that it outlives links and ends with its session. It is the peer's
 * first. */
static struct weft_op *weft_assembly_find(const struct weft_peer *peer)
{
	struct weft_op *op = weft_owner(peer->hot->ops.next, struct weft_op, member);

	return weft_peer_has_ops(peer) && op->report == weft_assembly_report ? op : NULL;
}

/* op->copy holds the message, and op->size counts the bytes that have come. */
static struct weft_op *weft_assembly_open(struct weft_peer *peer, size_t size)
{
	struct weft_op *op = weft_op_open_with_copy(peer, size);

	if (!op)
		return NULL;
	op->report = weft_assembly_report;
	weft_list_cut(&op->member);
	weft_list_append(peer->hot->ops.next, &op->member);
	return op;
}

static int weft_assembly_deliver(struct weft_op *op, const struct weft_envelope *envelope)
{
	const struct weft_frame whole = { .envelope = *envelope,
					  .payload = op->copy,
					  .payload_size = op->copy_size };
	int cause = weft_match_take_message(op->peer, &whole);

	if (!cause)
		weft_op_end(op, 0);
	return cause;
}

int weft_assembly_take_part(struct weft_peer *peer, const struct weft_frame *frame)
{
	struct weft_op *op = weft_assembly_find(peer);

	if (frame->size > WEFT_BUFFERED_MAX || frame->offset != (op ? op->size : 0) ||
	    (op && frame->size != op->copy_size) || !frame->payload_size ||
	    frame->payload_size > frame->size - frame->offset)
		return FI_WEFT_PROTOCOL;
	op = op ? op : weft_assembly_open(peer, frame->size);
	if (!op)
		return FI_WEFT_NO_MEMORY;
	memcpy((char *)op->copy + frame->offset, frame->payload, frame->payload_size);
	if (frame->offset + frame->payload_size == frame->size)
		return weft_assembly_deliver(op, &frame->envelope);
	op->size += frame->payload_size;
	return 0;
}
