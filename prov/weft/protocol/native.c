#include "protocol/native.h"

#include "peer/lease.h"
#include "peer/tx_queue.h"
#include "peer/user_memory.h"
#include "protocol/initiator.h"
#include "protocol/reads.h"

/* Up to this size, a copy costs less than finding the pin of the application's region. */
#define WEFT_NATIVE_COPY_MAX 1024

/* Gives the op a stage. A write's data moves there, and stays in case it must be sent again. */
static bool weft_native_stage(struct weft_op *op)
{
	void *stage = weft_stage_get(&weft_peer_carrier(op->peer)->stages, op->size);

	if (!stage)
		return false;
	if (op->kind & FI_WRITE) {
		weft_iov_gather(stage, op->iov, 0, op->size);
		weft_op_set_memory(op, &(struct iovec){ stage, op->size }, NULL, 1, op->size);
	}
	/* The peer's load counts the copies of queued operations. */
	weft_op_enter(op, WEFT_PHASE_OTHER);
	weft_op_free_copy(op);
	op->copy = stage;
	op->copy_size = (uint32_t)op->size;
	op->is_staged = true;
	return true;
}

static struct weft_read weft_native_next_chunk(struct weft_op *op, size_t longest)
{
	size_t offset = op->native.issued;
	struct weft_read chunk = weft_reads_describe(
		op, op->native.ranges, op->is_staged ? NULL : op->registration, offset, longest);

	chunk.is_write = op->kind & FI_WRITE;
	if (op->is_staged) {
		chunk.into = (struct iovec){ (char *)op->copy + offset,
					     weft_min(chunk.from.size, longest) };
		chunk.mr = weft_stage_mr(op->copy);
	}
	return chunk;
}

/* Posts one chunk. */
static enum weft_blocker weft_native_step(struct weft_op *op)
{
	struct weft_peer *peer = op->peer;
	uint64_t now = weft_reads_is_light(peer, op->size) ? 0 : weft_reads_now(peer);
	enum weft_blocker blocker;
	struct weft_read chunk;
	size_t longest;

	blocker = weft_reads_find_room(peer, NULL, now, &longest);
	if (blocker)
		return blocker;
	chunk = weft_native_next_chunk(op, longest);
	blocker = weft_reads_post(peer, NULL, &chunk, now);
	if (blocker)
		return blocker;
	/*
	 * A device in software moves the bytes within the call, and a few such calls outlast a nap.
	 * If the service thread took over then, it would only get in the application's way.
	 */
	if (chunk.into.iov_len > WEFT_STAGE_MAX && !peer->worker->service.serving)
		weft_worker_count_poll(peer->worker);
	op->native.issued += chunk.into.iov_len;
	/* Operations that are ordered must reach the device whole, one after the other. */
	if (op->native.issued == op->size || !weft_tx_queue_orders_rma(peer->endpoint))
		weft_op_take_turn(op, WEFT_PENDING_READS, op->native.issued == op->size);
	return WEFT_NOT_BLOCKED;
}

static void weft_native_begin(struct weft_op *op, struct weft_lease *lease)
{
	op->role = WEFT_ROLE_NATIVE;
	op->bulk = true;
	op->native.lease = lease;
	op->native.start = op->step;
	op->native.issued = op->native.done = 0;
	for (size_t i = 0; i < op->targets.count; i++) {
		const struct weft_range *target = &op->targets.ranges[i];

		op->native.ranges[i] =
			(struct weft_range){ lease->device.addr +
						     (target->addr - lease->region.addr),
					     target->size, lease->device.key };
	}
	weft_lease_get(op->peer, lease);
	weft_initiator_begin(op, op->is_staged ? op->size : 0);
}

/* Registers a long op's memory. A short one can be staged, so it takes only its region's pin. */
static enum weft_blocker weft_native_register(struct weft_op *op)
{
	uint64_t access = op->kind & (FI_READ | FI_WRITE);

	if (op->size > WEFT_STAGE_MAX)
		return weft_registration_acquire(op, access);
	if (op->size > WEFT_NATIVE_COPY_MAX && op->desc[0] && !weft_tx_queue_needs_copy(op)) {
		enum weft_blocker blocker = weft_registration_acquire_pin(op, access);

		if (blocker || weft_registration_count(op))
			return blocker;
	}
	if (op->registration)
		weft_registration_release(op);
	return WEFT_NOT_BLOCKED;
}

enum weft_blocker weft_native_start(struct weft_op *op, struct weft_lease *lease)
{
	struct weft_peer *peer = op->peer;
	struct weft_list *queue = &peer->hot->queues[WEFT_PENDING_READS];
	enum weft_blocker blocker = weft_native_register(op);

	if (blocker)
		return blocker;
	if (!weft_registration_count(op) && (op->size > WEFT_STAGE_MAX || !weft_native_stage(op))) {
		/* In software it may have to wait for operations that it would have followed. */
		op->in_software = true;
		weft_peer_ready(peer);
		return WEFT_AWAITS_OP;
	}
	weft_native_begin(op, lease);
	/* Corked frames were posted earlier, and must not wait behind this. */
	if (peer->hot->stream.open)
		weft_output_flush(peer);
	op->step = weft_native_step;
	weft_list_move(queue, &op->node);
	if (queue->next != &op->node || weft_native_step(op) || op->native.issued < op->size)
		weft_peer_ready(peer);
	return WEFT_NOT_BLOCKED;
}

void weft_native_take_chunk(const struct weft_read *chunk)
{
	struct weft_op *op = chunk->owner;
	struct fi_weft_counters *counters = weft_peer_rare_counters(op->peer);
	int cause = 0;

	weft_reads_take(op->peer, NULL, chunk);
	op->native.done += chunk->into.iov_len;
	if (op->native.done < op->size)
		return;
	if (op->kind & FI_READ && !op->is_staged)
		counters->direct_bytes += op->size;
	else if (op->kind & FI_READ && !op->abandoned)
		cause = weft_user_scatter(op->peer->endpoint, op->iov, 0, op->copy, op->size);
	counters->rma_native++;
	counters->rma_native_bytes += op->size;
	weft_op_end(op, cause);
}
