#include "protocol/sink.h"

#include "peer/connect.h"
#include "peer/output.h"
#include "peer/registration.h"
#include "peer/user_memory.h"
#include "protocol/answer.h"
#include "protocol/reads.h"
#include "protocol/segment.h"
#include "protocol/stripe.h"
#include "protocol/verify.h"

/* A transfer is pulled once this many links in a row were lost in its first reads. */
#define WEFT_SINK_FRUITLESS 3
/* A shorter read gets through even where long packets do not. */
#define WEFT_SINK_REAL_READ 4096

bool weft_offer_parse(struct weft_offer *offer, const struct weft_peer *peer,
		      const struct weft_frame *frame, uint64_t size)
{
	uint64_t exposed;

	if (!weft_ranges_size(frame->sources, frame->source_count, &exposed) ||
	    (frame->source_count && exposed != size))
		return false;
	offer->id = frame->reply;
	offer->size = size;
	offer->session_epoch = peer->fate.session_epoch;
	offer->link_epoch = peer->link_epoch;
	/* The keys in a replayed frame were revoked when its first link closed. */
	offer->count = frame->link == peer->hot->link->id ? (uint32_t)frame->source_count : 0;
	offer->exposed = frame->source_count;
	offer->canceled = false;
	memcpy(offer->ranges, frame->sources, offer->count * sizeof(offer->ranges[0]));
	return true;
}

/* Sends a frame that the source will answer, and parks the op until then. Returns as a step does.
 */
static enum weft_blocker weft_sink_request(struct weft_op *op, struct weft_frame *frame)
{
	enum weft_blocker blocker = weft_op_assign_id(op);

	frame->id = op->remote;
	frame->reply = op->id;
	if (!blocker)
		blocker = weft_output_frame(op->peer, frame, NULL);
	if (!blocker)
		weft_op_park(op);
	return blocker;
}

static enum weft_blocker weft_sink_pull_step(struct weft_op *op)
{
	size_t done = op->sink.chunks.done;
	struct weft_frame frame = { .type = WEFT_FRAME_PULL,
				    .offset = done,
				    .size = op->size - done };
	enum weft_blocker blocker;

	if (op->on_gpu && weft_segments_are_possible(op))
		frame.envelope.flags = WEFT_FRAME_STAGED;
	blocker = weft_sink_request(op, &frame);
	op->sink.pulling = !blocker;
	return blocker;
}

/* Forgets the keys, and all that was read out of order. None of the op's reads may be in flight. */
static void weft_sink_rewind(struct weft_op *op)
{
	struct weft_chunk_ring *ring = &op->sink.chunks;

	if (op->stripe && !ring->count)
		ring->done = weft_chunk_table_done(&op->stripe->chunks, ring->issued);
	weft_registration_release(op);
	weft_chunk_ring_rewind(ring);
	op->sink.asking = op->sink.has_asked = op->sink.has_read = false;
}

/* Stops reading, and asks for the rest. */
static void weft_sink_pull(struct weft_op *op)
{
	weft_sink_rewind(op);
	op->lost = NULL;
	weft_op_schedule(op, WEFT_PENDING_ANSWERS, weft_sink_pull_step);
}

static enum weft_blocker weft_sink_ask_step(struct weft_op *op)
{
	struct weft_frame frame = { .type = WEFT_FRAME_REKEY,
				    .link = op->peer->hot->link->remote_id };
	enum weft_blocker blocker = weft_sink_request(op, &frame);

	if (!blocker)
		weft_stripe_note_asked(op);
	return blocker;
}

/* Asks for the keys of all the present links, and posts no read until they have come. */
static void weft_sink_ask(struct weft_op *op)
{
	op->sink.asking = true;
	weft_op_schedule(op, WEFT_PENDING_ANSWERS, weft_sink_ask_step);
}

/*
 * Whether reading this very memory may be what breaks the links, or reads do not get through at
 * all. Each request for keys would then pass for progress, and the transfer would never end.
 */
static bool weft_sink_is_hopeless(const struct weft_op *op)
{
	const struct weft_peer *peer = op->peer;

	if (op->sink.fruitless >= WEFT_SINK_FRUITLESS)
		return true;
	return weft_op_is_exposed(op) &&
	       (FI_WEFT_CORE_ERROR(peer->conn.cause) == EFAULT ||
		(op->sink.fruitless && peer->worker->now - peer->conn.heard >=
					       weft_fsm_heartbeat(&peer->worker->params)));
}

/* The link has closed, and with it the keys. */
static void weft_sink_lose(struct weft_op *op)
{
	op->sink.fruitless = op->sink.has_read ? 0 : op->sink.fruitless + weft_op_is_exposed(op);
	if (!(op->peer->hot->terms.features & WEFT_FEATURE_REKEY) || weft_sink_is_hopeless(op)) {
		weft_sink_pull(op);
		return;
	}
	weft_sink_rewind(op);
	weft_sink_ask(op);
}

static enum weft_blocker weft_sink_post_read(struct weft_op *op, size_t longest, uint64_t now)
{
	struct weft_chunk_ring *chunks = &op->sink.chunks;
	struct weft_read read = weft_reads_describe(op, op->sink.sources, op->registration,
						    chunks->issued, longest);
	enum weft_blocker blocker;

	read.chunk = weft_chunk_ring_next(chunks);
	blocker = weft_reads_post(op->peer, NULL, &read, now);
	if (blocker)
		return blocker;
	weft_chunk_ring_issue(chunks, (uint32_t)read.into.iov_len);
	weft_op_take_turn(op, WEFT_PENDING_READS, chunks->issued == op->size);
	return WEFT_NOT_BLOCKED;
}

/* Reads one chunk. */
static enum weft_blocker weft_sink_read_step(struct weft_op *op)
{
	struct weft_peer *peer = op->peer;
	uint64_t now = weft_reads_now(peer);
	enum weft_blocker blocker = WEFT_NOT_BLOCKED;
	size_t longest = 0;

	weft_assert(op->role == WEFT_ROLE_SINK &&
		    (op->sink.chunks.issued < op->size || op->stripe));
	if (peer->hot->paths && weft_stripe_wants_keys(op, now)) {
		weft_sink_ask(op);
		return WEFT_NOT_BLOCKED;
	}
	if (!op->stripe)
		blocker = weft_chunk_ring_is_full(&op->sink.chunks)
				  ? WEFT_AWAITS_READ
				  : weft_reads_find_room(peer, NULL, now, &longest);
	/* Register only now, so that transfers that wait their turn pin no memory. */
	if (!blocker && weft_registration_is_needed(op, weft_peer_carrier(peer))) {
		blocker = weft_registration_acquire(op, FI_READ);
		if (!blocker && !weft_registration_count(op)) {
			weft_sink_pull(op);
			return WEFT_NOT_BLOCKED;
		}
	}
	if (blocker)
		return blocker;
	return op->stripe ? weft_stripe_read(op, now) : weft_sink_post_read(op, longest, now);
}

/* A copy that is posted now is made by the poll that has brought its offer, and not by the next. */
static void weft_sink_schedule_reads(struct weft_op *op)
{
	struct weft_peer *peer = op->peer;
	bool is_first = weft_list_empty(&peer->hot->queues[WEFT_PENDING_READS]);

	weft_op_schedule(op, WEFT_PENDING_READS, weft_sink_read_step);
	if (is_first && peer->conn.state == WEFT_CONN_UP && weft_peer_carrier(peer)->reads_by_copy)
		weft_sink_read_step(op);
}

/* Reads with the keys for the present link, or pulls if such a read would not be safe. */
static void weft_sink_read(struct weft_op *op, const struct weft_range *sources, size_t count)
{
	const struct weft_peer *peer = op->peer;

	if (!count || !weft_verify_allows_reads(op) ||
	    (!peer->hot->terms.trailers.seed && weft_peer_carrier(peer)->unreliable_reads)) {
		weft_sink_pull(op);
		return;
	}
	memcpy(op->sink.sources, sources, count * sizeof(*sources));
	weft_sink_schedule_reads(op);
}

void weft_sink_start(struct weft_op *op, const struct weft_offer *offer)
{
	struct weft_peer *peer = op->peer;

	op->role = WEFT_ROLE_SINK;
	memset(&op->sink, 0, offsetof(struct weft_sink, sources));
	op->remote = offer->id;
	if (op->abandoned || !op->size) {
		weft_answer_with(op, op->abandoned ? FI_WEFT_CANCELED : FI_WEFT_OK);
	} else if (!offer->exposed || !peer->worker->params.zero_copy) {
		weft_sink_pull(op);
	} else {
		op->lost = weft_sink_lose;
		if (offer->count && offer->link_epoch == peer->link_epoch)
			weft_sink_read(op, offer->ranges, offer->count);
		else
			weft_sink_lose(op);
	}
}

/* A source grants the side links first, and the main link last. Any other link has closed since. */
int weft_sink_take_keys(struct weft_op *op, const struct weft_frame *frame)
{
	uint64_t exposed;

	if (!op->sink.asking)
		return 0;
	if (!weft_ranges_size(frame->sources, frame->source_count, &exposed) ||
	    (frame->source_count && exposed < op->size))
		return FI_WEFT_PROTOCOL;
	if (frame->link != op->peer->hot->link->id) {
		weft_stripe_take_keys(op, frame);
		return 0;
	}
	/* A source closes the link to revoke its memory, so it cannot do so under our reads. */
	if (!frame->source_count && weft_op_is_exposed(op))
		return FI_WEFT_PROTOCOL;
	op->sink.asking = false;
	weft_stripe_note_granted(op);
	weft_sink_read(op, frame->sources, frame->source_count);
	return 0;
}

static void weft_sink_finish(struct weft_op *op)
{
	if (op->is_segment)
		weft_segment_arrive(op);
	else
		weft_answer_with(op, FI_WEFT_OK);
}

static void weft_sink_check_done(struct weft_op *op)
{
	if (op->sink.chunks.done == op->size)
		weft_sink_finish(op);
}

/* A chunk has been read, and on a checked link verified. */
static void weft_sink_take_chunk(struct weft_op *op, unsigned slot, bool striped, size_t size)
{
	op->sink.has_read |= size >= WEFT_SINK_REAL_READ;
	if (!striped) {
		weft_chunk_ring_finish(&op->sink.chunks, slot);
		weft_sink_check_done(op);
	} else if (weft_stripe_finish_chunk(op, slot)) {
		weft_sink_finish(op);
	}
}

/* chunk may be NULL. A sink with a chunk in flight ends only after its link has closed. */
static void weft_sink_take_verified(struct weft_peer *peer, const struct weft_chunk_sum *chunk)
{
	if (chunk)
		weft_sink_take_chunk(weft_op_find(peer, chunk->transfer), chunk->slot,
				     chunk->striped, chunk->size);
}

void weft_sink_take_read(const struct weft_read *read)
{
	struct weft_op *op = read->owner;
	struct weft_peer *peer = op->peer;
	int cause = 0;

	weft_peer_rare_counters(peer)->direct_bytes += read->into.iov_len;
	weft_reads_take(peer, read->striped ? weft_stripe_path_of(read) : NULL, read);
	if (peer->hot->link->is_checked)
		weft_sink_take_verified(peer, weft_verify_take_read(read, &cause));
	else
		weft_sink_take_chunk(op, read->chunk, read->striped, read->into.iov_len);
	if (cause)
		weft_connect_break(peer, cause);
}

int weft_sink_take_sum(struct weft_peer *peer, const struct weft_frame *frame)
{
	int cause = 0;

	weft_sink_take_verified(peer, weft_verify_take_sum(peer, frame, &cause));
	return cause;
}

int weft_sink_take_data(struct weft_peer *peer, const struct weft_frame *frame)
{
	struct weft_op *op = weft_op_find(peer, frame->id);
	int cause;

	if (!op)
		return 0;
	if (op->role != WEFT_ROLE_SINK || !op->sink.pulling ||
	    (op->in_pipeline && !op->is_segment) || frame->offset != op->sink.chunks.done ||
	    frame->payload_size > op->size - frame->offset)
		return FI_WEFT_PROTOCOL;
	cause = weft_user_scatter(peer->endpoint, op->iov, frame->offset, frame->payload,
				  frame->payload_size);
	if (cause) {
		weft_answer_with(op, cause);
		return 0;
	}
	weft_peer_rare_counters(peer)->copied_bytes += frame->payload_size;
	weft_chunk_ring_skip(&op->sink.chunks, frame->payload_size);
	weft_sink_check_done(op);
	return 0;
}
