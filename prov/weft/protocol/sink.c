#include "protocol/sink.h"

#include "peer/connect.h"
#include "peer/output.h"
#include "peer/registration.h"
#include "protocol/answer.h"
#include "util/iov.h"

/* Chunks in flight: one being read, and one so that the link does not fall idle. */
#define WEFT_SINK_CHUNKS 2
#define WEFT_SINK_CHUNKS_SLOW 6
/* The time between link probes during reads, in units of the time that one chunk should take. */
#define WEFT_SINK_CHECK 3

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
	offer->canceled = false;
	memcpy(offer->ranges, frame->sources, offer->count * sizeof(offer->ranges[0]));
	return true;
}

static enum weft_blocker weft_sink_pull_step(struct weft_op *op)
{
	size_t done = op->sink.chunks.done;
	struct weft_frame frame = {
		.type = WEFT_FRAME_PULL, .id = op->remote, .offset = done, .size = op->size - done
	};
	enum weft_blocker blocker = weft_op_assign_id(op);

	frame.reply = op->id;
	if (!blocker)
		blocker = weft_output_frame(op->peer, &frame, NULL);
	if (blocker)
		return blocker;
	op->sink.pulling = true;
	weft_op_park(op);
	return WEFT_NOT_BLOCKED;
}

/* Stops reading, and asks for the rest in DATA frames. None of the op's reads may be in flight. */
static void weft_sink_pull(struct weft_op *op)
{
	weft_registration_release(op);
	weft_chunk_ring_rewind(&op->sink.chunks);
	op->lost = NULL;
	weft_op_schedule(op, WEFT_PENDING_ANSWERS, weft_sink_pull_step);
}

/* The source's contiguous run that starts at offset. */
static struct weft_range weft_sink_source_at(const struct weft_op *op, size_t offset)
{
	const struct weft_range *range = op->sink.sources;

	for (; offset >= range->size; range++)
		offset -= range->size;
	return (struct weft_range){ range->addr + offset, range->size - offset, range->key };
}

static void *weft_sink_mr_at(const struct weft_op *op, size_t offset)
{
	size_t i = 0;

	if (!weft_registration_count(op))
		return NULL;
	for (; offset >= op->iov[i].iov_len; i++)
		offset -= op->iov[i].iov_len;
	return op->registration->mrs[i];
}

/*
 * The tcp cores send the replies to reads before anything else, so reads that keep the peer's
 * socket full would hold its packets back for good. Reads pause if a link probe has no answer in
 * time.
 */
static bool weft_sink_must_pause(struct weft_peer *peer, uint64_t now)
{
	struct weft_bulk *bulk = peer->hot->bulk;

	if (peer->hot->reading &&
	    (now < bulk->check_at || !weft_peer_carrier(peer)->unreliable_reads))
		return false;
	if (peer->hot->reading && bulk->checking && peer->conn.link_probes)
		return true;
	bulk->checking = peer->hot->reading;
	bulk->check_at = now + WEFT_SINK_CHECK * weft_flight_target(&bulk->reads);
	if (bulk->checking)
		weft_connect_probe(peer);
	return false;
}

/* The most that a link's limit on bytes in flight can be. */
static size_t weft_sink_full_limit(const struct weft_transport *carrier)
{
	return WEFT_SINK_CHUNKS * carrier->limits.read_chunk;
}

/*
 * The size of a chunk. On a slow link our requests queue behind data going the other way, so there
 * many small chunks keep the replies flowing better than two large ones.
 */
static size_t weft_sink_chunk(const struct weft_transport *carrier, size_t limit)
{
	return limit < weft_sink_full_limit(carrier) ? limit / WEFT_SINK_CHUNKS_SLOW
						     : carrier->limits.read_chunk;
}

static enum weft_blocker weft_sink_post_read(struct weft_op *op, size_t longest, uint64_t now)
{
	struct weft_chunk_ring *chunks = &op->sink.chunks;
	struct weft_hot *hot = op->peer->hot;
	struct weft_read read = { .owner = op,
				  .chunk = weft_chunk_ring_next(chunks),
				  .into = weft_iov_at(op->iov, chunks->issued),
				  .mr = weft_sink_mr_at(op, chunks->issued),
				  .from = weft_sink_source_at(op, chunks->issued),
				  .posted_at = now };
	uint32_t size = (uint32_t)weft_min(weft_min(read.into.iov_len, read.from.size), longest);

	read.into.iov_len = size;
	read.in_flight = hot->reading + size;
	if (hot->link->transport->ops->read(hot->link, &read, &hot->terms.trailers))
		return WEFT_AWAITS_LINK | WEFT_AWAITS_TIMER;
	hot->bulk->read_before = hot->stream.sent;
	hot->reading += size;
	weft_chunk_ring_issue(chunks, size);
	weft_op_take_turn(op, WEFT_PENDING_READS, chunks->issued == op->size);
	return WEFT_NOT_BLOCKED;
}

/* Reads one chunk. */
static enum weft_blocker weft_sink_read_step(struct weft_op *op)
{
	struct weft_peer *peer = op->peer;
	struct weft_bulk *bulk = weft_peer_bulk(peer);
	const struct weft_transport *carrier = weft_peer_carrier(peer);
	uint64_t now = carrier->reads_by_copy ? 0 : weft_os_now();
	size_t limit;

	weft_assert(op->role == WEFT_ROLE_SINK && op->sink.chunks.issued < op->size);
	if (!bulk)
		return weft_peer_lacks_memory(peer, FI_WEFT_NO_MEMORY);
	limit = carrier->reads_by_copy ? weft_sink_full_limit(carrier)
				       : weft_flight_limit(&bulk->reads);
	if (peer->hot->reading >= limit || weft_chunk_ring_is_full(&op->sink.chunks))
		return WEFT_AWAITS_READ;
	if (!carrier->ops->has_room(peer->hot->link))
		return WEFT_AWAITS_LINK;
	if (weft_sink_must_pause(peer, now))
		return WEFT_AWAITS_READ;
	/* Register only now, so that transfers that wait their turn pin no memory. */
	if (carrier->needs_local_mr) {
		enum weft_blocker blocker = weft_registration_acquire(op, FI_READ);

		if (blocker)
			return blocker;
		if (!weft_registration_count(op)) {
			weft_sink_pull(op);
			return WEFT_NOT_BLOCKED;
		}
	}
	return weft_sink_post_read(op, weft_sink_chunk(carrier, limit), now);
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

void weft_sink_start(struct weft_op *op, const struct weft_offer *offer)
{
	struct weft_peer *peer = op->peer;

	op->role = WEFT_ROLE_SINK;
	op->sink.pulling = false;
	op->sink.chunks = (struct weft_chunk_ring){ 0 };
	op->remote = offer->id;
	if (op->abandoned || !op->size) {
		weft_answer_with(op, op->abandoned ? FI_WEFT_CANCELED : FI_WEFT_OK);
	} else if (offer->count && offer->link_epoch == peer->link_epoch &&
		   peer->worker->params.zero_copy &&
		   (peer->hot->terms.trailers.seed || !weft_peer_carrier(peer)->unreliable_reads)) {
		memcpy(op->sink.sources, offer->ranges, offer->count * sizeof(offer->ranges[0]));
		op->lost = weft_sink_pull;
		weft_sink_schedule_reads(op);
	} else {
		weft_sink_pull(op);
	}
}

static void weft_sink_check_done(struct weft_op *op)
{
	if (op->sink.chunks.done == op->size)
		weft_answer_with(op, FI_WEFT_OK);
}

void weft_sink_take_read(const struct weft_read *read)
{
	struct weft_op *op = read->owner;
	struct weft_peer *peer = op->peer;
	const struct weft_transport *carrier = weft_peer_carrier(peer);
	size_t size = read->into.iov_len;

	if (!carrier->reads_by_copy)
		weft_flight_learn(&peer->hot->bulk->reads, size, read->in_flight,
				  weft_os_now() - read->posted_at, weft_sink_full_limit(carrier));
	peer->hot->reading -= (uint32_t)size;
	weft_peer_rare_counters(peer)->direct_bytes += size;
	if (read->single_copy)
		weft_peer_rare_counters(peer)->shm_single_copy_bytes += size;
	peer->hot->link->bytes_received += size;
	weft_fsm_heard(&peer->conn, peer->worker->now);
	weft_peer_wake(peer, WEFT_AWAITS_READ | WEFT_AWAITS_LINK);
	weft_chunk_ring_finish(&op->sink.chunks, read->chunk);
	weft_sink_check_done(op);
}

int weft_sink_take_data(struct weft_peer *peer, const struct weft_frame *frame)
{
	struct weft_op *op = weft_op_find(peer, frame->id);

	if (!op)
		return 0;
	if (op->role != WEFT_ROLE_SINK || !op->sink.pulling ||
	    frame->offset != op->sink.chunks.done || frame->payload_size > op->size - frame->offset)
		return FI_WEFT_PROTOCOL;
	weft_iov_scatter(op->iov, frame->offset, frame->payload, frame->payload_size);
	weft_peer_rare_counters(peer)->copied_bytes += frame->payload_size;
	weft_chunk_ring_skip(&op->sink.chunks, frame->payload_size);
	weft_sink_check_done(op);
	return 0;
}
