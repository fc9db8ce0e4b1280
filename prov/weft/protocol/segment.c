#include "protocol/segment.h"

#include "peer/registration.h"
#include "peer/user_memory.h"
#include "protocol/answer.h"
#include "protocol/sink.h"
#include "protocol/source.h"

/* The most segments that are under way to one peer, or from it. */
#define WEFT_SEGMENT_WINDOW 8
/* A transfer that is alone is cut into about this many, so that its own copies overlap. */
#define WEFT_SEGMENT_CUTS 4
#define WEFT_SEGMENT_MIN ((size_t)256 << 10)

/* The transfer that a segment is a part of; NULL once that has ended. */
static struct weft_op *weft_segment_whole(const struct weft_op *segment)
{
	return segment->owner;
}

static struct weft_bounce *weft_segment_bounce(const struct weft_op *segment)
{
	return segment->has_bounce ? weft_owner(segment->desc[0], struct weft_bounce, region)
				   : NULL;
}

/* A peer may always have one segment, so that none waits for another peer, which may have stopped.
 */
static bool weft_pipeline_has_room(const struct weft_pipeline *pipeline)
{
	return pipeline->active <
	       (weft_copier_is_strained(pipeline->peer->worker->copier) ? 1 : WEFT_SEGMENT_WINDOW);
}

/* Lets the first op that waits for room take its step. */
static void weft_pipeline_advance(struct weft_pipeline *pipeline)
{
	struct weft_op *op = weft_owner(pipeline->waiting.next, struct weft_op, node);

	if (!weft_list_empty(&pipeline->waiting) && weft_pipeline_has_room(pipeline))
		weft_op_schedule(op, WEFT_PENDING_ANSWERS, op->step);
}

/* It waits outside the peer's queues, where it would hold back the segments that make room. */
static void weft_pipeline_await(struct weft_op *op, weft_step *step)
{
	op->step = step;
	weft_list_move(&op->pipeline->waiting, &op->node);
	weft_pipeline_advance(op->pipeline);
}

static enum weft_blocker weft_segment_end_step(struct weft_op *segment)
{
	weft_op_end(segment, 0);
	return WEFT_NOT_BLOCKED;
}

/*
 * Cuts a segment loose from its transfer, whose memory it must touch no more. No op is freed here,
 * since a caller may be walking the peer's ops.
 */
static void weft_segment_abandon(struct weft_op *segment)
{
	segment->owner = NULL;
	segment->abandoned = true;
	/* Like any canceled op, it is discarded when its endpoint closes. */
	segment->cancel_at = segment->peer->worker->now;
	if (!segment->pipeline->is_outgoing || weft_op_is_pulled(segment)) {
		weft_answer_with(segment, FI_WEFT_CANCELED);
	} else if (segment->role == WEFT_ROLE_NONE) {
		weft_op_complete(segment, FI_WEFT_CANCELED);
		weft_op_schedule(segment, WEFT_PENDING_ANSWERS, weft_segment_end_step);
	} else {
		weft_registration_release(segment);
		weft_peer_wake(segment->peer, WEFT_AWAITS_REGISTRATION);
	}
}

static void weft_segments_abandon(const struct weft_op *op)
{
	weft_list_each_safe (node, &op->pipeline->segments) {
		struct weft_op *segment = weft_owner(node, struct weft_op, listed);

		if (weft_segment_whole(segment) == op)
			weft_segment_abandon(segment);
	}
}

static bool weft_pipeline_has_part_of(const struct weft_op *op)
{
	weft_list_each (node, &op->pipeline->segments) {
		if (weft_segment_whole(weft_owner(node, struct weft_op, listed)) == op)
			return true;
	}
	return false;
}

/* A source whose copy has failed says so once no segment of it is being read any more. */
static void weft_segment_leave(struct weft_op *segment)
{
	struct weft_op *whole = weft_segment_whole(segment);

	if (segment->has_bounce)
		weft_bounce_put(weft_segment_bounce(segment));
	segment->pipeline->active -= segment->size != 0;
	segment->has_bounce = false;
	if (whole && whole->role == WEFT_ROLE_SOURCE && whole->copy_failed &&
	    !weft_pipeline_has_part_of(whole))
		weft_answer_with(whole, FI_WEFT_DEVICE_MEMORY);
}

/* A segment, or a transfer that has some, is completing. */
static void weft_pipeline_leave(struct weft_op *op)
{
	struct weft_pipeline *pipeline = op->pipeline;

	if (op->is_segment)
		weft_segment_leave(op);
	else
		weft_segments_abandon(op);
	op->in_pipeline = false;
	if (--pipeline->users) {
		weft_pipeline_advance(pipeline);
		return;
	}
	weft_hash_remove(&op->peer->worker->pipelines_by_peer, &pipeline->node);
	weft_pool_put(&op->peer->worker->pipelines, pipeline);
}

static void weft_pipeline_enter(struct weft_op *op, struct weft_pipeline *pipeline)
{
	op->pipeline = pipeline;
	op->in_pipeline = true;
	pipeline->users++;
}

/* Has a transfer join the peer's pipeline for its direction. False without memory. */
static bool weft_pipeline_join(struct weft_op *op, bool is_outgoing)
{
	struct weft_hash *pipelines = &op->peer->worker->pipelines_by_peer;
	uint64_t hash = weft_hash_mix(0, (uintptr_t)op->peer);
	struct weft_pipeline *pipeline;

	weft_hash_each (node, pipelines, hash) {
		pipeline = weft_owner(node, struct weft_pipeline, node);
		if (pipeline->peer == op->peer && pipeline->is_outgoing == is_outgoing) {
			weft_pipeline_enter(op, pipeline);
			return true;
		}
	}
	pipeline = weft_pool_get(&op->peer->worker->pipelines);
	if (!pipeline)
		return false;
	*pipeline = (struct weft_pipeline){ .peer = op->peer,
					    .is_outgoing = is_outgoing,
					    .leave = weft_pipeline_leave };
	weft_list_init(&pipeline->segments);
	weft_list_init(&pipeline->waiting);
	weft_hash_insert(pipelines, &pipeline->node, hash);
	weft_pipeline_enter(op, pipeline);
	return true;
}

/* Opens a segment that begins at offset, as yet without memory. NULL if there is none for it. */
static struct weft_op *weft_segment_open(struct weft_op *whole, size_t offset)
{
	struct weft_op *segment = weft_op_open(whole->peer);

	if (!segment)
		return NULL;
	segment->is_segment = true;
	segment->owner = whole;
	segment->offset = offset;
	/* A region's memory is deregistered sooner than any other. */
	segment->kind = whole->kind & FI_REMOTE_READ;
	weft_pipeline_enter(segment, whole->pipeline);
	weft_list_append(&whole->pipeline->segments, &segment->listed);
	return segment;
}

/* Gives a segment its room in the pipeline, and its memory. False without memory. */
static bool weft_segment_furnish(struct weft_op *segment, size_t size)
{
	const struct weft_op *whole = weft_segment_whole(segment);
	struct weft_bounce *bounce;

	if (whole->on_gpu) {
		bounce = weft_bounce_get(segment->peer->worker->copier, size);
		if (!bounce)
			return false;
		weft_op_set_memory(segment, &bounce->region.memory, (void *[]){ &bounce->region },
				   1, size);
		segment->has_bounce = true;
	} else {
		weft_op_set_part(segment, whole, segment->offset, size);
	}
	segment->pipeline->active++;
	return true;
}

static void weft_segment_copy(struct weft_op *segment, enum weft_copy_direction direction,
			      void (*copied)(void *segment, int cause))
{
	struct weft_gpu_span span;

	weft_user_span(segment->peer->endpoint, weft_segment_whole(segment)->iov, segment->offset,
		       segment->size, &span);
	weft_bounce_copy(weft_segment_bounce(segment), &span, direction, copied, segment);
}

/*
 * The source.
 */

static enum weft_blocker weft_segment_announce_step(struct weft_op *segment)
{
	struct weft_frame frame = { .type = WEFT_FRAME_SEGMENT,
				    .id = weft_segment_whole(segment)->remote,
				    .offset = segment->offset,
				    .size = segment->size };

	return weft_source_announce(segment, &frame, true);
}

static void weft_segment_announce(void *copied, int cause)
{
	struct weft_op *segment = copied, *whole = weft_segment_whole(segment);

	if (!cause) {
		weft_op_schedule(segment, WEFT_PENDING_ANSWERS, weft_segment_announce_step);
		return;
	}
	whole->copy_failed = true;
	weft_op_park(whole);
	weft_op_end(segment, cause);
}

/* Short segments cost more for each byte, so they are only for a transfer that is alone. */
static size_t weft_segment_size(const struct weft_op *op)
{
	size_t share = weft_whole_pages(op->size / WEFT_SEGMENT_CUTS);

	if (op->pipeline->users - op->pipeline->active > 1)
		return WEFT_BOUNCE_MAX;
	return weft_min(weft_max(share, WEFT_SEGMENT_MIN), WEFT_BOUNCE_MAX);
}

/* Cuts one segment off. */
static enum weft_blocker weft_segments_cut_step(struct weft_op *op)
{
	struct weft_source *source = &op->source;
	size_t size = weft_segment_size(op);
	struct weft_op *segment;

	if (!weft_pipeline_has_room(op->pipeline)) {
		weft_pipeline_await(op, weft_segments_cut_step);
		return WEFT_NOT_BLOCKED;
	}
	segment = weft_segment_open(op, source->sent);
	if (!segment ||
	    !weft_segment_furnish(segment, weft_min(size, source->end - source->sent))) {
		if (segment)
			weft_op_end(segment, 0);
		return weft_peer_lacks_memory(op->peer, FI_WEFT_NO_MEMORY);
	}
	source->sent += segment->size;
	if (segment->has_bounce)
		weft_segment_copy(segment, WEFT_TO_HOST, weft_segment_announce);
	else
		weft_segment_announce(segment, 0);
	weft_op_park(op);
	if (source->sent < source->end)
		weft_pipeline_await(op, weft_segments_cut_step);
	else
		weft_pipeline_advance(op->pipeline);
	return WEFT_NOT_BLOCKED;
}

bool weft_segments_open_source(struct weft_op *op)
{
	return weft_pipeline_join(op, true);
}

void weft_segments_send(struct weft_op *op)
{
	weft_pipeline_await(op, weft_segments_cut_step);
}

/*
 * The sink.
 */

/* After a failed copy the rest is still taken, so that the transfer ends with no read in flight. */
static void weft_segment_finish(void *copied, int cause)
{
	struct weft_op *segment = copied, *whole = weft_segment_whole(segment);

	whole->copy_failed |= cause != 0;
	whole->sink.chunks.done += segment->size;
	weft_answer_with(segment, FI_WEFT_OK);
	if (whole->sink.chunks.done == whole->size)
		weft_answer_with(whole, whole->copy_failed ? FI_WEFT_DEVICE_MEMORY : FI_WEFT_OK);
}

void weft_segment_arrive(struct weft_op *segment)
{
	if (!segment->has_bounce) {
		weft_segment_finish(segment, 0);
		return;
	}
	/* It needs nothing more of the link or of the peer. */
	weft_registration_release(segment);
	weft_op_park(segment);
	segment->role = WEFT_ROLE_NONE;
	segment->lost = NULL;
	weft_segment_copy(segment, WEFT_TO_GPU, weft_segment_finish);
}

/* Starts to fetch the offer that is kept in segment->copy. */
static enum weft_blocker weft_segment_fetch_step(struct weft_op *segment)
{
	const struct weft_offer *offer = segment->copy;

	if (!weft_pipeline_has_room(segment->pipeline)) {
		weft_pipeline_await(segment, weft_segment_fetch_step);
		return WEFT_NOT_BLOCKED;
	}
	if (!weft_segment_furnish(segment, offer->size))
		return weft_peer_lacks_memory(segment->peer, FI_WEFT_NO_MEMORY);
	weft_op_park(segment);
	weft_pipeline_advance(segment->pipeline);
	weft_sink_start(segment, offer);
	return WEFT_NOT_BLOCKED;
}

static bool weft_pipeline_is_full(const struct weft_pipeline *pipeline)
{
	size_t count = 0;

	weft_list_each (node, &pipeline->segments)
		count++;
	return count >= WEFT_SEGMENT_WINDOW;
}

/* Segments may come in any order, so chunks.issued and chunks.done only count their bytes. */
static bool weft_segment_fits(const struct weft_op *op, const struct weft_frame *frame)
{
	return op->role == WEFT_ROLE_SINK && op->sink.pulling && !op->is_segment && frame->size &&
	       frame->size <= weft_min(WEFT_BOUNCE_MAX, op->size - op->sink.chunks.issued) &&
	       frame->offset <= op->size - frame->size;
}

int weft_segment_take(struct weft_peer *peer, const struct weft_frame *frame)
{
	struct weft_op *op = weft_op_find(peer, frame->id), *segment;
	struct weft_offer offer;

	if (!op)
		return weft_answer_refusal(peer, frame->reply, FI_WEFT_CANCELED);
	if (!weft_segment_fits(op, frame) || !weft_offer_parse(&offer, peer, frame, frame->size))
		return FI_WEFT_PROTOCOL;
	if (!op->in_pipeline && !weft_pipeline_join(op, false))
		return FI_WEFT_NO_MEMORY;
	if (weft_pipeline_is_full(op->pipeline))
		return FI_WEFT_PROTOCOL;
	segment = weft_segment_open(op, frame->offset);
	if (!segment || !weft_op_reserve_copy(segment, sizeof(offer))) {
		if (segment)
			weft_op_end(segment, 0);
		return FI_WEFT_NO_MEMORY;
	}
	memcpy(segment->copy, &offer, weft_offer_size(&offer));
	segment->remote = offer.id;
	op->sink.chunks.issued += frame->size;
	weft_pipeline_await(segment, weft_segment_fetch_step);
	return 0;
}
