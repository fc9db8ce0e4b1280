#include "protocol/verify.h"

#include "peer/output.h"
#include "peer/registration.h"
#include "peer/side.h"
#include "wire/checksum.h"

bool weft_verify_allows_reads(const struct weft_op *op)
{
	const struct weft_op *whole = op->is_segment && op->owner ? op->owner : op;

	if (!op->peer->hot->link->is_checked || op->has_bounce)
		return true;
	/* A write's initiator knows that its target will pull. */
	return !op->on_gpu && !(whole->kind & (FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE));
}

enum weft_blocker weft_verify_prepare(struct weft_op *op)
{
	const struct weft_frame check = { .type = WEFT_FRAME_CHECK };
	struct weft_bulk *bulk = op->peer->hot->bulk;

	if (!bulk->sums)
		bulk->sums = weft_os_zalloc(sizeof(*bulk->sums));
	if (!bulk->sums)
		return weft_peer_lacks_memory(op->peer, FI_WEFT_NO_MEMORY);
	if (weft_chunk_sums_are_full(bulk->sums))
		return WEFT_AWAITS_READ;
	return weft_op_assign_id(op) ?: weft_output_make_room(op->peer, weft_frame_size(&check));
}

void weft_verify_ask(const struct weft_read *read, const struct weft_path *path)
{
	const struct weft_op *op = read->owner;
	const struct weft_frame frame = { .type = WEFT_FRAME_CHECK,
					  .id = op->remote,
					  .reply = op->id,
					  .offset = read->offset,
					  .size = read->into.iov_len };
	const struct weft_chunk_sum chunk = {
		.transfer = op->id,
		.offset = frame.offset,
		.size = (uint32_t)frame.size,
		.slot = (uint8_t)read->chunk,
		.striped = read->striped,
		.link = path ? weft_path_rail(op->peer, path) : WEFT_MAIN_LINK,
	};

	weft_chunk_sums_add(op->peer->hot->bulk->sums, &chunk);
	weft_output_frame(op->peer, &frame, NULL);
}

static const struct weft_chunk_sum *weft_verify_compare(struct weft_peer *peer,
							struct weft_chunk_sum *chunk,
							enum weft_sum_side side, uint64_t checksum,
							int *cause)
{
	enum weft_sum_verdict verdict =
		weft_chunk_sums_take(peer->hot->bulk->sums, chunk, side, checksum);

	if (verdict == WEFT_SUM_EQUAL) {
		weft_peer_wake(peer, WEFT_AWAITS_READ);
		return chunk;
	}
	if (verdict == WEFT_SUM_DIFFERENT && chunk->link == WEFT_MAIN_LINK)
		*cause = FI_WEFT_CORRUPT;
	else if (verdict == WEFT_SUM_DIFFERENT)
		weft_side_fail(peer, &peer->hot->paths->paths[chunk->link], FI_WEFT_CORRUPT);
	return NULL;
}

const struct weft_chunk_sum *weft_verify_take_read(const struct weft_read *read, int *cause)
{
	const struct weft_op *op = read->owner;
	struct weft_chunk_sum *chunk = weft_chunk_sums_find_read(op->peer->hot->bulk->sums, op->id,
								 read->chunk, read->striped);

	return weft_verify_compare(op->peer, chunk, WEFT_SUM_OF_SINK,
				   weft_checksum(read->into.iov_base, read->into.iov_len), cause);
}

/* A SUM for a chunk that was lost with its link finds none, or the same bytes being read again. */
const struct weft_chunk_sum *weft_verify_take_sum(struct weft_peer *peer,
						  const struct weft_frame *frame, int *cause)
{
	struct weft_chunk_sums *sums = weft_hot_sums(peer->hot);
	struct weft_chunk_sum *chunk =
		sums ? weft_chunk_sums_find_range(sums, frame->id, frame->offset, frame->size)
		     : NULL;

	return chunk ? weft_verify_compare(peer, chunk, WEFT_SUM_OF_SOURCE, frame->code, cause)
		     : NULL;
}

static enum weft_blocker weft_verify_answer_step(struct weft_op *op)
{
	const struct weft_frame frame = { .type = WEFT_FRAME_SUM,
					  .id = op->remote,
					  .offset = op->sum.offset,
					  .size = op->sum.size,
					  .code = op->sum.checksum };

	return weft_output_last_frame(op, &frame);
}

int weft_verify_take_check(struct weft_peer *peer, const struct weft_frame *frame)
{
	struct weft_op *op = weft_op_find(peer, frame->id), *answer;
	struct iovec run;

	/* The read has gone with an earlier link, and the memory may be off limits by now. */
	if (!op || !weft_registration_count(op))
		return 0;
	if (op->role != WEFT_ROLE_SOURCE || op->on_gpu || frame->offset >= op->size)
		return FI_WEFT_PROTOCOL;
	/* A read stays within one element. */
	run = weft_iov_at(op->iov, frame->offset);
	if (frame->size > weft_min(run.iov_len, WEFT_CHECKED_CHUNK))
		return FI_WEFT_PROTOCOL;
	answer = weft_op_open(peer);
	if (!answer)
		return FI_WEFT_NO_MEMORY;
	answer->remote = frame->reply;
	answer->sum.offset = frame->offset;
	answer->sum.size = frame->size;
	answer->sum.checksum = weft_checksum(run.iov_base, frame->size);
	weft_op_schedule(answer, WEFT_PENDING_ANSWERS, weft_verify_answer_step);
	return 0;
}
