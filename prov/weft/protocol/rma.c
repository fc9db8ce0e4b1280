#include "protocol/rma.h"

#include "peer/loan.h"
#include "peer/trace.h"
#include "peer/tx_queue.h"
#include "peer/user_memory.h"
#include "protocol/answer.h"
#include "protocol/initiator.h"
#include "protocol/native.h"
#include "protocol/quiet_write.h"
#include "protocol/sink.h"
#include "protocol/source.h"
#include "protocol/target.h"

static bool weft_rma_write_is_bulk(const struct weft_op *op)
{
	return op->size > op->peer->hot->terms.eager_limit && !(op->flags & FI_INJECT) &&
	       weft_op_can_be_fetched(op);
}

static enum weft_blocker weft_rma_start_write(struct weft_op *op)
{
	enum weft_blocker blocker;
	struct weft_frame frame;
	uint8_t *payload;

	weft_initiator_describe(op, WEFT_FRAME_WRITE, &frame);
	if (weft_rma_write_is_bulk(op)) {
		frame.envelope.flags |= WEFT_FRAME_BULK;
		blocker = weft_source_announce(op, &frame, true);
		if (blocker)
			return blocker;
		op->bulk = true;
		weft_initiator_begin(op, 0);
		return WEFT_NOT_BLOCKED;
	}
	if (weft_quiet_write_suits(op))
		frame.envelope.flags |= WEFT_FRAME_QUIET;
	frame.payload_size = op->size;
	blocker = weft_initiator_send(op, &frame, WEFT_ROLE_REQUEST, &payload);
	if (blocker)
		return blocker;
	weft_iov_gather(payload, op->iov, 0, op->size);
	if (frame.envelope.flags & WEFT_FRAME_QUIET)
		weft_op_await_ack(op);
	return WEFT_NOT_BLOCKED;
}

static enum weft_blocker weft_rma_start_read(struct weft_op *op)
{
	bool bulk = op->size > op->peer->hot->terms.eager_limit;
	struct weft_frame frame;

	weft_initiator_describe(op, WEFT_FRAME_READ, &frame);
	frame.envelope.flags = bulk ? WEFT_FRAME_BULK : 0;
	return weft_initiator_send(op, &frame, bulk ? WEFT_ROLE_READER : WEFT_ROLE_FETCH, NULL);
}

enum weft_blocker weft_rma_step(struct weft_op *op)
{
	struct weft_lease *lease = weft_tx_queue_find_lease(op);
	enum weft_blocker blocker;

	if (lease)
		blocker = weft_native_start(op, lease);
	else
		blocker = op->kind & FI_READ ? weft_rma_start_read(op) : weft_rma_start_write(op);
	if (!blocker && !op->reissued) {
		weft_peer_rare_counters(op->peer)->rma_started++;
		weft_peer_rare_counters(op->peer)->rma_started_bytes += op->size;
	}
	return blocker;
}

int weft_rma_take_grant(struct weft_peer *peer, const struct weft_frame *frame)
{
	struct weft_op *op = weft_op_find(peer, frame->id);
	struct weft_offer offer;

	if (!op)
		return 0;
	if (op->role == WEFT_ROLE_SINK && peer->hot->terms.features & WEFT_FEATURE_REKEY)
		return weft_sink_take_keys(op, frame);
	if (op->role != WEFT_ROLE_READER || !weft_offer_parse(&offer, peer, frame, op->size))
		return FI_WEFT_PROTOCOL;
	weft_sink_start(op, &offer);
	return 0;
}

static void weft_rma_served(struct weft_peer *peer, const struct weft_envelope *envelope,
			    uint64_t access, size_t size)
{
	weft_peer_rare_counters(peer)->rma_served++;
	weft_peer_rare_counters(peer)->rma_served_bytes += size;
	weft_target_report(peer, envelope, FI_RMA | access, size);
}

static void weft_rma_report_served(struct weft_op *op, int cause)
{
	struct weft_peer *peer = op->peer;

	if (cause) {
		weft_target_unreserve(peer->endpoint, &op->envelope);
		return;
	}
	if (op->kind == FI_REMOTE_WRITE)
		weft_regions_count_write(&peer->worker->domain->regions, op->targets.ranges,
					 op->targets.count);
	weft_rma_served(peer, &op->envelope, op->kind, op->size);
}

/* What a READ or WRITE frame asks of our regions. */
struct weft_access {
	uint64_t kind; /* FI_REMOTE_READ or FI_REMOTE_WRITE */
	uint64_t size;
	struct weft_resolved memory;
};

static struct weft_op *weft_rma_open_served(struct weft_peer *peer, const struct weft_frame *frame,
					    const struct weft_access *access)
{
	struct weft_op *op = weft_op_open(peer);

	if (!op)
		return NULL;
	op->kind = access->kind;
	op->envelope = frame->envelope;
	op->remote = frame->reply;
	op->report = weft_rma_report_served;
	op->targets.count = frame->target_count;
	memcpy(op->targets.ranges, frame->targets,
	       frame->target_count * sizeof(op->targets.ranges[0]));
	weft_op_set_memory(op, access->memory.iov, access->memory.desc, frame->target_count,
			   access->size);
	weft_list_append(&peer->worker->served, &op->listed);
	weft_trace(peer, "op %p serves a long %s of %zu bytes", (void *)op,
		   op->kind == FI_REMOTE_READ ? "read" : "write", op->size);
	return op;
}

static void weft_rma_written(struct weft_peer *peer, const struct weft_frame *frame)
{
	weft_regions_count_write(&peer->worker->domain->regions, frame->targets,
				 frame->target_count);
	weft_rma_served(peer, &frame->envelope, FI_REMOTE_WRITE, frame->payload_size);
}

/* A short write whose copy may fail, so that its answer comes after it. False without memory. */
static bool weft_rma_write_to_gpu(struct weft_peer *peer, const struct weft_frame *frame,
				  const struct weft_access *access)
{
	bool quiet = frame->envelope.flags & WEFT_FRAME_QUIET;
	struct weft_op *answer = quiet ? NULL : weft_answer_open(peer, frame->reply, 0);
	int cause;

	if (!quiet && !answer)
		return false;
	cause = weft_user_scatter(peer->endpoint, access->memory.iov, 0, frame->payload,
				  access->size);
	if (answer)
		weft_answer_schedule(answer, cause, 0);
	else if (cause && weft_quiet_write_refuse(peer, frame->reply, cause))
		return false;
	if (cause)
		weft_target_unreserve(peer->endpoint, &frame->envelope);
	else
		weft_rma_written(peer, frame);
	return true;
}

/* The same for a short read. Returns as a frame's handler does. */
static int weft_rma_read_from_gpu(struct weft_peer *peer, const struct weft_frame *frame,
				  const struct weft_access *access)
{
	struct weft_op *answer = weft_answer_open(peer, frame->reply, access->size);
	int cause;

	if (!answer)
		return FI_WEFT_NO_MEMORY;
	cause = weft_user_gather(peer->endpoint, answer->copy, access->memory.iov, 0, access->size);
	weft_answer_schedule(answer, cause, cause ? 0 : access->size);
	if (!cause)
		weft_rma_served(peer, &frame->envelope, FI_REMOTE_READ, access->size);
	return 0;
}

/* offer is NULL if the frame carries the data. Returns false without memory. */
static bool weft_rma_serve_write(struct weft_peer *peer, const struct weft_frame *frame,
				 const struct weft_access *access, const struct weft_offer *offer)
{
	if (offer) {
		struct weft_op *op = weft_rma_open_served(peer, frame, access);

		if (op)
			weft_sink_start(op, offer);
		return op;
	}
	if (weft_target_is_on_gpu(peer, frame, &access->memory))
		return weft_rma_write_to_gpu(peer, frame, access);
	if (!(frame->envelope.flags & WEFT_FRAME_QUIET) &&
	    !weft_answer(peer, frame->reply, FI_WEFT_OK, 0, NULL))
		return false;
	weft_iov_scatter(access->memory.iov, 0, frame->payload, access->size);
	weft_rma_written(peer, frame);
	return true;
}

int weft_rma_take_write(struct weft_peer *peer, const struct weft_frame *frame)
{
	bool bulk = frame->envelope.flags & WEFT_FRAME_BULK;
	bool quiet = frame->envelope.flags & WEFT_FRAME_QUIET;
	struct weft_access access = { .kind = FI_REMOTE_WRITE };
	enum fi_weft_cause cause;
	struct weft_offer offer;

	if (!weft_ranges_size(frame->targets, frame->target_count, &access.size) ||
	    frame->payload_size != (bulk ? 0 : access.size) ||
	    (bulk && (quiet || !weft_offer_parse(&offer, peer, frame, access.size))))
		return FI_WEFT_PROTOCOL;
	cause = weft_target_resolve(peer, frame, FI_RMA | access.kind, &access.memory);
	if (cause)
		return quiet ? weft_quiet_write_refuse(peer, frame->reply, cause)
			     : weft_answer_refusal(peer, frame->reply, cause);
	weft_loan_offer(peer, frame);
	if (!weft_target_reserve(peer->endpoint, &frame->envelope))
		return FI_WEFT_NO_MEMORY;
	if (weft_rma_serve_write(peer, frame, &access, bulk ? &offer : NULL))
		return 0;
	weft_target_unreserve(peer->endpoint, &frame->envelope);
	return FI_WEFT_NO_MEMORY;
}

static enum weft_blocker weft_rma_grant_step(struct weft_op *op)
{
	struct weft_frame frame = { .type = WEFT_FRAME_GRANT, .id = op->remote };

	return weft_source_announce(op, &frame, true);
}

int weft_rma_take_read(struct weft_peer *peer, const struct weft_frame *frame)
{
	bool bulk = frame->envelope.flags & WEFT_FRAME_BULK;
	struct weft_access access = { .kind = FI_REMOTE_READ };
	enum fi_weft_cause cause;
	uint8_t *payload;

	if (!weft_ranges_size(frame->targets, frame->target_count, &access.size) ||
	    (!bulk && access.size > peer->hot->stream.packet_size - WEFT_PACKET_OVERHEAD))
		return FI_WEFT_PROTOCOL;
	cause = weft_target_resolve(peer, frame, FI_RMA | access.kind, &access.memory);
	if (cause)
		return weft_answer_refusal(peer, frame->reply, cause);
	weft_loan_offer(peer, frame);
	if (bulk) {
		struct weft_op *op = weft_rma_open_served(peer, frame, &access);

		if (!op)
			return FI_WEFT_NO_MEMORY;
		weft_op_schedule(op, WEFT_PENDING_ANSWERS, weft_rma_grant_step);
		return 0;
	}
	if (weft_target_is_on_gpu(peer, frame, &access.memory))
		return weft_rma_read_from_gpu(peer, frame, &access);
	if (!weft_answer(peer, frame->reply, FI_WEFT_OK, access.size, &payload))
		return FI_WEFT_NO_MEMORY;
	weft_iov_gather(payload, access.memory.iov, 0, access.size);
	weft_rma_served(peer, &frame->envelope, FI_REMOTE_READ, access.size);
	return 0;
}
