/* The target of RMA and atomics: what it permits and reports, and how it revokes a region. */
#ifndef WEFT_TARGET_H
#define WEFT_TARGET_H

#include "peer/op.h"
#include "peer/user_memory.h"
#include "storage/region.h"

/*
 * Fills in the memory that the frame's targets name. Returns 0, or the cause if the
 * endpoint or a region forbids the access. kind is FI_RMA or FI_ATOMIC, with FI_REMOTE_READ,
 * FI_REMOTE_WRITE or both.
 */
enum fi_weft_cause weft_target_resolve(const struct weft_peer *peer, const struct weft_frame *frame,
				       uint64_t kind, struct weft_resolved *memory);

/* Whether any of the memory that has been resolved for the frame is a GPU's. */
static inline bool weft_target_is_on_gpu(const struct weft_peer *peer,
					 const struct weft_frame *frame,
					 const struct weft_resolved *memory)
{
	return weft_unlikely(peer->endpoint->uses_gpus) &&
	       weft_user_is_on_gpu(peer->endpoint, memory->iov, frame->target_count);
}

/* Reserves the completion that the envelope's CQ data calls for. False without memory. */
bool weft_target_reserve(struct weft_endpoint *endpoint, const struct weft_envelope *envelope);
void weft_target_unreserve(struct weft_endpoint *endpoint, const struct weft_envelope *envelope);

/*
 * Counts a served operation, and writes its reserved completion if it has CQ data. kind is FI_RMA
 * or FI_ATOMIC, with FI_REMOTE_READ or FI_REMOTE_WRITE.
 */
void weft_target_report(struct weft_peer *peer, const struct weft_envelope *envelope, uint64_t kind,
			size_t size);

/* Whether a long read of the region with this key awaits its DONE. */
bool weft_target_is_exposed(const struct weft_worker *worker, uint64_t key);

/* Fails the transfers that use the region with this key. Then nothing touches its memory. */
void weft_target_revoke(struct weft_worker *worker, uint64_t key);

#endif
