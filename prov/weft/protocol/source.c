#include "protocol/source.h"

#include "peer/output.h"
#include "peer/paths.h"
#include "peer/registration.h"
#include "peer/user_memory.h"
#include "protocol/answer.h"
#include "protocol/segment.h"
#include "protocol/verify.h"

/* An unreliable read is safe only with a trailer, which a peer without SETTINGS cannot fetch. */
static bool weft_source_can_expose(const struct weft_peer *peer, const struct weft_link *link)
{
	return peer->worker->params.zero_copy &&
	       (!link->transport->unreliable_reads ||
		(peer->hot->terms.features & WEFT_FEATURE_SETTINGS &&
		 link->transport->has_trailers));
}

/* Fills in how the peer reads the op's memory through a link. registration may be NULL. */
static void weft_source_describe(const struct weft_op *op, const struct weft_link *link,
				 const struct weft_registration *registration,
				 struct weft_frame *frame)
{
	frame->reply = op->id;
	frame->link = link->remote_id;
	frame->source_count = weft_registration_elements(registration);
	for (size_t i = 0; i < frame->source_count; i++)
		frame->sources[i] = registration->ranges[i];
}

/* The link has closed: its keys are revoked, and a request for them is void. */
static void weft_source_lose(struct weft_op *op)
{
	weft_registration_release(op);
	if (!op->source.pulled)
		weft_op_park(op);
}

enum weft_blocker weft_source_announce(struct weft_op *op, struct weft_frame *frame, bool expose)
{
	struct weft_peer *peer = op->peer;
	enum weft_blocker blocker = weft_op_assign_id(op);

	if (!blocker && expose && weft_source_can_expose(peer, peer->hot->link) &&
	    weft_verify_allows_reads(op))
		blocker = weft_registration_acquire(op, FI_REMOTE_READ);
	if (blocker)
		return blocker;
	weft_source_describe(op, peer->hot->link, op->registration, frame);
	blocker = weft_output_frame(peer, frame, NULL);
	if (blocker)
		return blocker;
	op->role = WEFT_ROLE_SOURCE;
	op->source.pulled = false;
	op->lost = weft_source_lose;
	weft_op_park(op);
	return WEFT_NOT_BLOCKED;
}

/*
 * Whether the sink may read through the path's side link, which it may know to be up before we do.
 */
static bool weft_source_grants(const struct weft_peer *peer, const struct weft_path *path)
{
	return (path->state == WEFT_SIDE_UP || path->state == WEFT_SIDE_ACCEPTING) &&
	       weft_source_can_expose(peer, path->link);
}

/* Registers the op's memory for the side links, and writes a GRANT for each. */
static enum weft_blocker weft_source_grant_sides(struct weft_op *op, struct weft_frame *frame)
{
	struct weft_peer *peer = op->peer;
	unsigned blockers = 0;
	size_t count = 0;

	weft_each_path (path, peer) {
		if (!weft_source_grants(peer, path) || !weft_registration_open_stripe(op))
			continue;
		blockers |= weft_registration_acquire_side(op, weft_path_rail(peer, path),
							   FI_REMOTE_READ);
		count++;
	}
	if (blockers || !count)
		return (enum weft_blocker)blockers;
	/* Make room for all the frames, the main link's too, so that none is written twice. */
	frame->source_count = op->count;
	blockers = weft_output_make_room(peer, (count + 1) * weft_frame_size(frame));
	weft_each_path (path, peer) {
		const struct weft_registration *registration =
			op->stripe->registrations[weft_path_rail(peer, path)];

		if (blockers || !weft_source_grants(peer, path) || !registration ||
		    registration->link != path->link->id)
			continue;
		path->used_at = peer->worker->now;
		weft_source_describe(op, path->link, registration, frame);
		blockers = weft_output_frame(peer, frame, NULL);
	}
	return (enum weft_blocker)blockers;
}

/* Answers a REKEY. The op counts as exposed by its main registration, so no other comes without. */
static enum weft_blocker weft_source_grant_step(struct weft_op *op)
{
	struct weft_frame frame = { .type = WEFT_FRAME_GRANT, .id = op->remote };
	enum weft_blocker blocker = WEFT_NOT_BLOCKED;
	struct weft_peer *peer = op->peer;

	if (op->abandoned) {
		weft_answer_with(op, FI_WEFT_CANCELED);
		return WEFT_NOT_BLOCKED;
	}
	if (weft_source_can_expose(peer, peer->hot->link) && weft_verify_allows_reads(op))
		blocker = weft_registration_acquire(op, FI_REMOTE_READ);
	if (!blocker && peer->hot->paths && weft_registration_count(op))
		blocker = weft_source_grant_sides(op, &frame);
	if (blocker)
		return blocker;
	weft_source_describe(op, peer->hot->link, op->registration, &frame);
	blocker = weft_output_frame(peer, &frame, NULL);
	if (!blocker)
		weft_op_park(op);
	return blocker;
}

int weft_source_take_rekey(struct weft_peer *peer, const struct weft_frame *frame)
{
	struct weft_op *op = weft_op_find(peer, frame->id);

	/*
	 * After a break the sink asks again, so the replay of its earlier request needs no answer.
	 */
	if (!op || frame->link != peer->hot->link->id)
		return 0;
	if (op->role != WEFT_ROLE_SOURCE || op->source.pulled)
		return FI_WEFT_PROTOCOL;
	op->remote = frame->reply;
	weft_op_schedule(op, WEFT_PENDING_ANSWERS, weft_source_grant_step);
	return 0;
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

/*
 * Writes a DATA frame from a GPU's memory, for a peer that takes no segments. The copy comes first,
 * since it may fail; the op has then been answered. Returns as a step does.
 */
static enum weft_blocker weft_source_write_from_gpu(struct weft_op *op,
						    const struct weft_frame *frame)
{
	struct weft_peer *peer = op->peer;
	enum weft_blocker blocker = weft_output_make_room(peer, weft_frame_size(frame));
	void *data = blocker ? NULL : weft_heap_get(&peer->worker->heap, frame->payload_size);
	uint8_t *payload;
	int cause;

	if (!data)
		return blocker ?: weft_peer_lacks_memory(peer, FI_WEFT_NO_MEMORY);
	cause = weft_user_gather(peer->endpoint, data, op->iov, frame->offset, frame->payload_size);
	if (cause)
		weft_answer_with(op, cause);
	else
		blocker = weft_output_frame(peer, frame, &payload);
	if (!cause && !blocker)
		memcpy(payload, data, frame->payload_size);
	weft_heap_put(&peer->worker->heap, data, frame->payload_size);
	return blocker;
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
	if (op->on_gpu) {
		blocker = weft_source_write_from_gpu(op, &frame);
	} else {
		blocker = weft_output_frame(peer, &frame, &payload);
		if (!blocker)
			weft_iov_gather(payload, op->iov, source->sent, frame.payload_size);
	}
	if (blocker || op->role != WEFT_ROLE_SOURCE)
		return blocker;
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
	if ((op->on_gpu || frame->envelope.flags & WEFT_FRAME_STAGED) && !op->abandoned &&
	    weft_segments_are_possible(op) && !weft_segments_open_source(op))
		return FI_WEFT_NO_MEMORY;
	weft_registration_release(op);
	op->source = (struct weft_source){ .pulled = true,
					   .sent = frame->offset,
					   .end = frame->offset + frame->size };
	op->remote = frame->reply;
	if (op->abandoned)
		weft_answer_with(op, FI_WEFT_CANCELED);
	else if (op->in_pipeline && !op->is_segment)
		weft_segments_send(op);
	else
		weft_op_schedule(op, WEFT_PENDING_DATA, weft_source_step);
	return 0;
}
