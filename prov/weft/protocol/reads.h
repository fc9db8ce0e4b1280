/*
 * The RMA reads on one of a peer's links, for whichever transfer: how many bytes may be in flight,
 * and what is learned from each. path is that of a side link, or NULL for the main link.
 */
#ifndef WEFT_READS_H
#define WEFT_READS_H

#include "peer/paths.h"
#include "peer/registration.h"

/* The time to give the functions below: 0 where reads need no pacing. */
static inline uint64_t weft_reads_now(const struct weft_peer *peer)
{
	return weft_peer_carrier(peer)->reads_by_copy ? 0 : weft_os_now();
}

/* Whether size more bytes leave the main link so far below its limit that they need no timing. */
static inline bool weft_reads_is_light(const struct weft_peer *peer, size_t size)
{
	return peer->hot->reading + size <= WEFT_FLIGHT_MIN / 2;
}

/* Sets *longest to the longest read that the link takes now, or says what that waits for. */
enum weft_blocker weft_reads_find_room(struct weft_peer *peer, const struct weft_path *path,
				       uint64_t now, size_t *longest);
/*
 * Describes the read of up to longest bytes at an offset of the op's transfer. sources are the keys
 * for the link that will read, and registration is the op's with that link's transport, or NULL.
 */
struct weft_read weft_reads_describe(struct weft_op *op, const struct weft_range *sources,
				     const struct weft_registration *registration, size_t offset,
				     size_t longest);
/* Returns as a step does. */
enum weft_blocker weft_reads_post(struct weft_peer *peer, struct weft_path *path,
				  struct weft_read *read, uint64_t now);
/* The read has completed. */
void weft_reads_take(struct weft_peer *peer, struct weft_path *path, const struct weft_read *read);

#endif
