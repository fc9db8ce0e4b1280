/*
 * Reads and writes. Those that a lease covers are native; see protocol/native.h. For the others
 * the target checks key and range in software. Short data rides in the request
 * or its answer; long data is a long transfer between a source and a sink.
 */
#ifndef WEFT_RMA_H
#define WEFT_RMA_H

#include "peer/op.h"

/* The first step of an accepted read or write whose targets add up to its size. */
weft_step weft_rma_step;

int weft_rma_take_write(struct weft_peer *peer, const struct weft_frame *frame);
int weft_rma_take_read(struct weft_peer *peer, const struct weft_frame *frame);
int weft_rma_take_grant(struct weft_peer *peer, const struct weft_frame *frame);

#endif
