/*
 * Striping: a sink reads its transfer over the main link and the side links at once. It has to ask
 * the source for the side links' keys first, so it does that only where the time saved is more.
 */
#ifndef WEFT_STRIPE_H
#define WEFT_STRIPE_H

#include "peer/op.h"

/*
 * Whether a sink that is reading should ask for keys, to use side links that it has none for. Also
 * has side links dialed. The peer must have paths.
 */
bool weft_stripe_wants_keys(struct weft_op *op, uint64_t now);
/* The sink has sent its REKEY, and has got the last GRANT in answer. */
void weft_stripe_note_asked(struct weft_op *op);
void weft_stripe_note_granted(struct weft_op *op);
/* Takes the keys of a GRANT, if it is for a side link that is still there. */
void weft_stripe_take_keys(struct weft_op *op, const struct weft_frame *frame);

/* These are for a sink with op->stripe. Reads one chunk, and returns as a step does. */
enum weft_blocker weft_stripe_read(struct weft_op *op, uint64_t now);
/* The path of the side link that has made a read, or NULL for the main link. */
struct weft_path *weft_stripe_path_of(const struct weft_read *read);
/* The chunk in this slot has arrived. Returns whether the transfer is complete. */
bool weft_stripe_finish_chunk(struct weft_op *op, unsigned slot);

#endif
