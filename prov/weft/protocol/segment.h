/*
 * A long transfer whose memory is on a GPU that the link cannot reach. Its source cuts it into
 * segments, each a long transfer of its own with an op at both ends. On a GPU's side a segment
 * passes through a bounce buffer, so that one is copied while others cross the link. On a host's
 * side it is a part of the application's memory. Reads, rails and breaks treat it like any
 * transfer.
 */
#ifndef WEFT_SEGMENT_H
#define WEFT_SEGMENT_H

#include "peer/op.h"

/* Whether the op's transfer may be cut into segments. */
static inline bool weft_segments_are_possible(const struct weft_op *op)
{
	const struct weft_terms *terms = &op->peer->hot->terms;

	/* The peer learns from our SETTINGS that it may get such frames. */
	return terms->features & WEFT_FEATURE_SEGMENTS && !terms->settings_due && !op->is_segment;
}

/* Prepares a source for weft_segments_send. False without memory. */
bool weft_segments_open_source(struct weft_op *op);
/* Starts sending the part that has been pulled. */
void weft_segments_send(struct weft_op *op);

int weft_segment_take(struct weft_peer *peer, const struct weft_frame *frame);
/* All the data has come to a sink that is a segment. */
void weft_segment_arrive(struct weft_op *segment);

#endif
