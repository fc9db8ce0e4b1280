/*
 * An offer whose sender allows it is fetched into our own memory if no receive comes soon, so that
 * its send completes. Two processes that both send before they receive then do not deadlock.
 */
#ifndef WEFT_BUFFERING_H
#define WEFT_BUFFERING_H

#include "receive/matcher.h"

/* What a stored offer with WEFT_FRAME_BUFFER has besides. */
struct weft_buffering {
	struct weft_list node; /* in the domain's list, until it is due */
	uint64_t due;
	struct weft_message *message;
	struct weft_op *fetch; /* while the data is on its way, in the op's own buffer */
	void *data;            /* once it has come */
	size_t size;           /* of either buffer, or 0 */
};

void weft_buffering_init(struct weft_buffering *buffering, struct weft_message *message);
/* Its message is dropped. A receive may have taken the fetch over. */
void weft_buffering_fini(struct weft_buffering *buffering);

/* Starts the fetches that are due. */
void weft_buffering_expire(struct weft_worker *worker);
/* When that is next needed, or WEFT_NEVER. */
uint64_t weft_buffering_due(const struct weft_worker *worker);

#endif
