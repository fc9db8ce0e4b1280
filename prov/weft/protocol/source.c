#include "protocol/source.h"

#include "peer/output.h"
#include "peer/registration.h"
#include "protocol/answer.h"
#include "util/iov.h"

/* An unreliable read is safe only with a trailer, which a peer without SETTINGS cannot fetch. */
static bool weft_source_can_expose(const struct weft_peer *peer)
{
	const struct weft_worker *worker = peer->worker;

	return worker->params.zero_copy && (!weft_peer_carrier(peer)->unreliable_reads ||
					    (peer->hot->terms.features & WEFT_FEATURE_SETTINGS &&
					     peer->transport->trailers.seed));
}

enum weft_blocker weft_source_announce(struct weft_op *op, struct weft_frame *frame, bool expose)
{
	struct weft_peer *peer = op->peer;
	enum weft_blocker blocker = weft_op_assign_id(op);

	if (!blocker && expose && weft_source_can_expose(peer))
		blocker = weft_registration_acquire(op, FI_REMOTE_READ);
	if (blocker)
		return blocker;
	frame->reply = op->id;
	frame->link = peer->hot->link->remote_id;
	frame->source_count = weft_registration_count(op);
	for (size_t i = 0; i < frame->source_count; i++)
		frame->sources[i] = op->registration->ranges[i];
	blocker = weft_output_frame(peer, frame, NULL);
	if (blocker)
		return blocker;
	op->role = WEFT_ROLE_SOURCE;
	op->source.pulled = false;
	op->lost = weft_registration_release;
	weft_op_park(op);
	return WEFT_NOT_BLOCKED;
}

/* Adjusts the limit on DATA in flight, once the packet that is being timed is acknowledged. */
static void weft_source_learn(struct weft_peer *peer)
{
	struct weft_bulk *bulk = peer->hot->bulk;

	if (!bulk->timed_at || !weft_stream_is_acked(&peer->hot->stream, bulk->timed))
		return;
	weft_flight_learn(&bulk->data, bulk->timed_in_flight, bulk->timed_in_flight,
			  weft_os_now() - bulk->timed_at, 2 * peer->transport->limits.window_bytes);
	bulk->timed_at = 0;
}

static void weft_source_time(struct weft_peer *peer, size_t in_flight, size_t limit)
{
	struct weft_bulk *bulk = peer->hot->bulk;

	/* The stream's own requests for acknowledgements are too rare for a small limit. */
	if (!bulk->timed_at || limit < peer->transport->limits.window_bytes)
		weft_stream_ask_for_ack(&peer->hot->stream);
	if (bulk->timed_at)
		return;
	bulk->timed = peer->hot->stream.next_sequence;
	bulk->timed_in_flight = in_flight;
	bulk->timed_at = weft_os_now();
}

/* Writes one DATA frame. */
static enum weft_blocker weft_source_step(struct weft_op *op)
{
	struct weft_peer *peer = op->peer;
	struct weft_source *source = &op->source;
	struct weft_bulk *bulk = weft_peer_bulk(peer);
	struct weft_frame frame = { .type = WEFT_FRAME_DATA,
				    .id = op->remote,
				    .offset = source->sent };
	size_t in_flight = weft_stream_in_flight(&peer->hot->stream), limit;
	enum weft_blocker blocker;
	uint8_t *payload;

	weft_assert(op->role == WEFT_ROLE_SOURCE && source->sent < source->end);
	if (!bulk)
		return weft_peer_lacks_memory(peer, FI_WEFT_NO_MEMORY);
	weft_source_learn(peer);
	limit = weft_flight_limit(&bulk->data);
	/* Wait only behind a timed packet: it asked for an acknowledgement, so one will come. */
	if (in_flight >= limit && bulk->timed_at)
		return WEFT_AWAITS_ACK;
	frame.payload_size = weft_min(weft_min(source->end - source->sent, limit / 2),
				      peer->hot->stream.packet_size - WEFT_PACKET_OVERHEAD);
	blocker = weft_output_frame(peer, &frame, &payload);
	if (blocker)
		return blocker;
	weft_iov_gather(payload, op->iov, source->sent, frame.payload_size);
	source->sent += frame.payload_size;
	weft_source_time(peer, in_flight + frame.payload_size, limit);
	weft_op_take_turn(op, WEFT_PENDING_DATA, source->sent == source->end);
	/* With no step left to run, nothing would note when the timed acknowledgement comes. */
	if (weft_list_empty(&peer->hot->queues[WEFT_PENDING_DATA]))
		bulk->timed_at = 0;
	return WEFT_NOT_BLOCKED;
}

int weft_source_take_pull(struct weft_peer *peer, const struct weft_frame *frame)
{
	struct weft_op *op = weft_op_find(peer, frame->id);

	if (!op)
		return 0;
	if (op->role != WEFT_ROLE_SOURCE || op->source.pulled || !frame->size ||
	    frame->offset > op->size || frame->size > op->size - frame->offset)
		return FI_WEFT_PROTOCOL;
	weft_registration_release(op);
	op->source = (struct weft_source){ .pulled = true,
					   .sent = frame->offset,
					   .end = frame->offset + frame->size };
	op->remote = frame->reply;
	if (op->abandoned) {
		weft_answer_with(op, FI_WEFT_CANCELED);
		return 0;
	}

	weft_op_schedule(op, WEFT_PENDING_DATA, weft_source_step);
	return 0;
}
