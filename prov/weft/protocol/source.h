/*
 * The sending side of a long transfer. It exposes its memory to RMA reads on one link, and on
 * others if it gets a REKEY. It sends the data in DATA frames or segments if it gets a PULL, and
 * ends only when the sink sends DONE.
 */
#ifndef WEFT_SOURCE_H
#define WEFT_SOURCE_H

#include "peer/op.h"

/*
 * Sends the frame that announces op as a source, after filling in reply, link and sources. If
 * expose is false, or the memory cannot be registered, the sink has to pull. Returns as a step
 * does.
 */
enum weft_blocker weft_source_announce(struct weft_op *op, struct weft_frame *frame, bool expose);

int weft_source_take_rekey(struct weft_peer *peer, const struct weft_frame *frame);
int weft_source_take_pull(struct weft_peer *peer, const struct weft_frame *frame);

#endif
