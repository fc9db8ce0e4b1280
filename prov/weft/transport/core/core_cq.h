/* The core's completions, turned into what they mean for a link's owner. */
#ifndef WEFT_CORE_CQ_H
#define WEFT_CORE_CQ_H

#include "transport/core/core_link.h"
#include "transport/core/rx_buffer.h"

#define WEFT_COMPLETION_BATCH 32

enum weft_outcome_kind {
	WEFT_OUTCOME_NONE,
	WEFT_OUTCOME_PACKET, /* buffer is the caller's to release */
	WEFT_OUTCOME_ROOM,
	WEFT_OUTCOME_READ, /* which also makes room */
};

struct weft_outcome {
	struct weft_link *link; /* open */
	struct weft_rx_buffer *buffer;
	struct weft_read read;
};

/* Returns how many. A full batch, or a failure, suggests that more are waiting. */
size_t weft_completions_read(struct weft_core *core,
			     struct fi_cq_msg_entry entries[WEFT_COMPLETION_BATCH]);

/* Empties the core's queue, for the next reads. It cannot fail: each entry is kept in its work. */
void weft_completions_rescue(struct weft_core *core);

/* Marks a failure among the entries; its len is then the cause. */
#define WEFT_COMPLETION_FAILED (1ULL << 63)

/* Each entry is settled when its turn comes: handling one may close the link of the next. */
enum weft_outcome_kind weft_completion_settle(struct weft_core *core,
					      const struct fi_cq_msg_entry *entry,
					      struct weft_outcome *outcome);

#endif
