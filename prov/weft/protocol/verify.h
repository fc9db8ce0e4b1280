/*
 * The checksums of long transfers on a checked link. With each RMA read the sink sends a CHECK
 * frame. The source hashes those bytes while they travel, and answers with SUM. A chunk stays in
 * flight until the sink's own hash equals that. On a mismatch the link that has read it is closed,
 * and the chunk is read again as after any break.
 */
#ifndef WEFT_VERIFY_H
#define WEFT_VERIFY_H

#include "flow/chunk_sums.h"
#include "peer/op.h"
#include "peer/paths.h"

/*
 * Whether the op's transfer may move by RMA reads. On a checked link, both ends must then be able
 * to hash their memory, and nobody may change it meanwhile. That rules out a GPU's memory, and a
 * region, which its owner may write at any time. Such data is pulled, in packets or in segments.
 */
bool weft_verify_allows_reads(const struct weft_op *op);

/* Before a sink's read on a checked link: makes sure that weft_verify_ask cannot fail. */
enum weft_blocker weft_verify_prepare(struct weft_op *op);
/* The read has been posted. path is that of its side link, or NULL. */
void weft_verify_ask(const struct weft_read *read, const struct weft_path *path);

/*
 * These two take the sink's checksum and the source's. If the chunk is then known to be intact they
 * return it, and otherwise NULL. After a mismatch on the main link *cause is FI_WEFT_CORRUPT, for
 * which the caller closes that link.
 */
const struct weft_chunk_sum *weft_verify_take_read(const struct weft_read *read, int *cause);
const struct weft_chunk_sum *weft_verify_take_sum(struct weft_peer *peer,
						  const struct weft_frame *frame, int *cause);

/* The source's handler of CHECK. */
int weft_verify_take_check(struct weft_peer *peer, const struct weft_frame *frame);

#endif
