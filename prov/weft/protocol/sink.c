#include "protocol/sink.h"

#include "peer/connect.h"
#include "peer/stream.h"
#include "protocol/answer.h"
#include "util/iov.h"

/* Chunks in flight: one being read, and one so that the link does not fall idle. */
#define WEFT_SINK_CHUNKS 2
#define WEFT_SINK_CHUNKS_SLOW 6
/* The time between probes during reads, in units of what one chunk should take. */
#define WEFT_SINK_CHECK 3

bool weft_offer_read(struct weft_offer *offer, const struct weft_peer *peer,
		     const struct weft_frame *frame, uint64_t size)
{
	uint64_t exposed;

	if (!weft_ranges_size(frame->sources, frame->source_count, &exposed) ||
	    (frame->source_count && exposed != size))
		return false;
	offer->id = frame->reply;
	offer->size = size;
	offer->session = peer->sessions;
	offer->link = peer->links;
	/* A frame that was replayed lends memory that has since been withdrawn. */
	offer->count = frame->link == peer->link->id ? (uint32_t)frame->source_count : 0;
	offer->canceled = false;
	memcpy(offer->ranges, frame->sources, offer->count * sizeof(offer->ranges[0]));
	return true;
}

static bool weft_sink_pull_step(struct weft_op *op)
{
	struct weft_frame frame = { .type = WEFT_FRAME_PULL,
				    .id = op->remote,
				    .offset = op->done,
				    .size = op->size - op->done };

	if (!weft_op_assign_id(op))
		return false;
	frame.reply = op->id;
	if (!weft_stream_write(op->peer, &frame))
		return false;
	op->streaming = true;
	weft_op_park(op);
	return true;
}

static void weft_sink_pull(struct weft_op *op)
{
	weft_op_deregister(op);
	op->asked = op->done;
	op->lost = NULL;
	weft_op_schedule(op, WEFT_PENDING_ANSWERS, weft_sink_pull_step);
}

/* The source's contiguous run that starts at offset. */
static struct weft_range weft_sink_source_at(const struct weft_op *op, size_t offset)
{
	const struct weft_range *range = op->sources;

	for (; offset >= range->size; range++)
		offset -= range->size;
	return (struct weft_range){ range->addr + offset, range->size - offset, range->key };
}

static void *weft_sink_mr_at(const struct weft_op *op, size_t offset)
{
	size_t i = 0;

	if (!op->mr_count)
		return NULL;
	for (; offset >= op->iov[i].iov_len; i++)
		offset -= op->iov[i].iov_len;
	return op->mrs[i];
}

/*
 * The tcp cores send the replies to reads before anything else, so reads that keep the peer's
 * socket full would hold its packets back for good. If a probe has no answer in time, the reads
 * pause.
 */
static bool weft_sink_must_pause(struct weft_peer *peer, uint64_t now)
{
	struct weft_bulk *bulk = peer->bulk;

	if (peer->reading && (now < bulk->check_at || !peer->transport->unreliable_reads))
		return false;
	if (peer->reading && bulk->checking && peer->conn.probes)
		return true;
	bulk->checking = peer->reading;
	bulk->check_at = now + WEFT_SINK_CHECK * weft_flight_target(&bulk->reads);
	if (bulk->checking)
		weft_connect_probe(peer);
	return false;
}

/* Where the limit binds, requests wait in the other direction's queue, and must come evenly. */
static size_t weft_sink_chunk(const struct weft_peer *peer, size_t limit)
{
	size_t longest = peer->transport->limits.read_chunk;

	return limit < WEFT_SINK_CHUNKS * longest ? limit / WEFT_SINK_CHUNKS_SLOW : longest;
}

static bool weft_sink_read_chunk(struct weft_op *op)
{
	struct weft_peer *peer = op->peer;
	size_t limit = weft_flight_limit(&peer->bulk->reads);
	struct weft_read read = { .into = weft_iov_at(op->iov, op->asked),
				  .from = weft_sink_source_at(op, op->asked),

				  .owner = op,
				  .posted_at = weft_os_now() };
	size_t size =
		weft_min(weft_min(read.into.iov_len, read.from.size), weft_sink_chunk(peer, limit));

	if (peer->reading >= limit || !peer->transport->ops->has_room(peer->link) ||
	    weft_sink_must_pause(peer, read.posted_at)) {
		peer->blocked = true;
		return false;
	}
	/* Only now, so that transfers that wait their turn pin no memory. */
	if (!op->asked && !op->mr_count && peer->transport->needs_local_mr &&
	    !weft_op_register(op, FI_READ, NULL)) {
		weft_sink_pull(op);
		return true;
	}
	read.into.iov_len = size;
	read.mr = weft_sink_mr_at(op, op->asked);
	read.in_flight = peer->reading + size;
	if (peer->transport->ops->read(peer->link, &read, &peer->stream.trailers))
		return weft_peer_defer(peer, 0);
	peer->bulk->read_before = peer->stream.sent;
	peer->reading += size;
	op->asked += size;
	weft_op_take_turn(op, WEFT_PENDING_READS, op->asked == op->size);
	return true;
}

static bool weft_sink_read_step(struct weft_op *op)
{
	return weft_peer_has_bulk(op->peer) && weft_sink_read_chunk(op);
}

void weft_sink_start(struct weft_op *op, const struct weft_offer *offer)
{
	struct weft_peer *peer = op->peer;

	op->role = WEFT_ROLE_SINK;
	op->remote = offer->id;
	if (op->abandoned || !op->size) {
		weft_answer_with(op, op->abandoned ? FI_WEFT_CANCELED : FI_WEFT_OK);
	} else if (offer->count && offer->link == peer->links && peer->worker->params.zero_copy &&
		   (peer->stream.trailers.seed || !peer->transport->unreliable_reads)) {
		memcpy(op->sources, offer->ranges, offer->count * sizeof(op->sources[0]));
		op->lost = weft_sink_pull;
		weft_op_schedule(op, WEFT_PENDING_READS, weft_sink_read_step);
	} else {
		weft_sink_pull(op);
	}
}

static void weft_sink_advance(struct weft_op *op, size_t size)
{
	op->done += size;
	if (op->done == op->size)
		weft_answer_with(op, FI_WEFT_OK);
}

void weft_sink_take_read(const struct weft_read *read)
{
	struct weft_op *op = read->owner;
	struct weft_peer *peer = op->peer;
	size_t size = read->into.iov_len;

	weft_flight_learn(&peer->bulk->reads, size, read->in_flight,
			  weft_os_now() - read->posted_at,
			  WEFT_SINK_CHUNKS * peer->transport->limits.read_chunk);
	peer->reading -= size;
	weft_peer_rare_counters(peer)->direct_bytes += size;
	weft_conn_heard(&peer->conn, peer->worker->now);
	weft_peer_unblock(peer);
	weft_sink_advance(op, size);
}

int weft_sink_take_data(struct weft_peer *peer, const struct weft_frame *frame)
{
	struct weft_op *op = weft_op_find(peer, frame->id);

	if (!op)
		return 0;
	if (op->role != WEFT_ROLE_SINK || !op->streaming || frame->offset != op->done ||
	    frame->payload_size > op->size - op->done)
		return FI_WEFT_PROTOCOL;
	weft_iov_scatter(op->iov, op->done, frame->payload, frame->payload_size);
	weft_peer_rare_counters(peer)->copied_bytes += frame->payload_size;
	weft_sink_advance(op, frame->payload_size);
	return 0;
}
