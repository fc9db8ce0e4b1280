/*
 * Puts a message together from its PART frames, and then treats it as one that has come whole. Its
 * parts follow each other in the stream, so a peer has at most one such message under way.
 */
#ifndef WEFT_ASSEMBLY_H
#define WEFT_ASSEMBLY_H

#include "peer/peer.h"

/* The handler of PART. Returns 0, or a cause to close the link. */
int weft_assembly_take_part(struct weft_peer *peer, const struct weft_frame *frame);

#endif
