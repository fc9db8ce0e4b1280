#include "protocol/source.h"

#include "peer/stream.h"
#include "protocol/answer.h"
#include "util/iov.h"

/* Over tcp a read is safe only with its trailer, which a peer without SETTINGS does not fetch. */
static bool weft_source_can_expose(const struct weft_peer *peer)
{
	const struct weft_worker *worker = peer->worker;

	return worker->params.zero_copy &&
	       (!peer->transport->unreliable_reads ||
		(peer->stream.features & WEFT_FEATURE_SETTINGS && peer->transport->trailers.seed));
}

bool weft_source_announce(struct weft_op *op, struct weft_frame *frame, bool expose)
{
	struct weft_peer *peer = op->peer;

	if (!weft_op_assign_id(op))
		return false;
	if (expose && weft_source_can_expose(peer) && !op->mr_count)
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

/* Times one DATA packet after another, from its writing to its acknowledgement. */
static void weft_source_learn(struct weft_peer *peer)
{
	struct weft_bulk *bulk = peer->bulk;

	if (!bulk->timed_at || weft_sequence_distance(bulk->timed, peer->stream.acked) <= 0)
		return;
	weft_flight_learn(&bulk->data, bulk->timed_in_flight, bulk->timed_in_flight,
			  weft_os_now() - bulk->timed_at, 2 * peer->transport->limits.window_bytes);
	bulk->timed_at = 0;
}

static void weft_source_time(struct weft_peer *peer, size_t in_flight, size_t limit)
{
	struct weft_bulk *bulk = peer->bulk;

	/* The stream's own requests for acknowledgements are too rare for a small limit. */
	peer->stream.open->wants_ack |=
		!bulk->timed_at || limit < peer->transport->limits.window_bytes;
	if (bulk->timed_at)
		return;
	bulk->timed = peer->stream.next_sequence;
	bulk->timed_in_flight = in_flight;
	bulk->timed_at = weft_os_now();
}

static bool weft_source_step(struct weft_op *op)
{
	struct weft_peer *peer = op->peer;
	struct weft_frame frame = { .type = WEFT_FRAME_DATA, .id = op->remote, .offset = op->done };
	size_t in_flight = weft_stream_in_flight(peer), limit;
	uint8_t *payload;

	if (!weft_peer_has_bulk(peer))
		return false;
	weft_source_learn(peer);
	limit = weft_flight_limit(&peer->bulk->data);
	/* Behind packets that nobody will acknowledge soon, one more must ask for that. */
	if (in_flight >= limit && peer->bulk->timed_at) {
		peer->blocked = true;
		return false;
	}
	frame.payload_size = weft_min(weft_min(op->asked - op->done, limit / 2),
				      peer->stream.packet_size - WEFT_PACKET_OVERHEAD);
	payload = weft_stream_write(peer, &frame);
	if (!payload)
		return false;
	weft_iov_gather(payload, op->iov, op->done, frame.payload_size);
	op->done += frame.payload_size;
	weft_source_time(peer, in_flight + frame.payload_size, limit);
	weft_op_take_turn(op, WEFT_PENDING_DATA, op->done == op->asked);
	/* Nobody would be there to see that acknowledgement come. */
	if (weft_list_empty(&peer->queues[WEFT_PENDING_DATA]))
		peer->bulk->timed_at = 0;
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
	if (op->abandoned) {
		weft_answer_with(op, FI_WEFT_CANCELED);
		return 0;
	}
	op->done = frame->offset;
	op->asked = frame->offset + frame->size;
	weft_op_schedule(op, WEFT_PENDING_DATA, weft_source_step);
	return 0;
}
