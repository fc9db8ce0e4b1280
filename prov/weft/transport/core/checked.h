/*
 * Packets with checksums, on the links that have is_checked; see wire/checksum.h. A packet is
 * verified before anything reads it, its tokens included. A mismatch fails the link with
 * FI_WEFT_CORRUPT, and the session's replay brings the packet again.
 *
 * A core *starts checking* with the first link that may be checked: it replaces its send and its
 * poll, so until then they pay nothing. The worker's lock must be held.
 */
#ifndef WEFT_CHECKED_H
#define WEFT_CHECKED_H

#include "transport/core/core_link.h"
#include "wire/checksum.h"

/* Harmless if the core is checking already. */
void weft_checked_start(struct weft_core *core);

/*
 * The open link for a packet that has come to a checking core, or NULL if it is to be dropped. own
 * is the link whose buffer it came in, or NULL. Unless the link is yet to be established, the
 * packet has been verified, and *size is without its checksum.
 */
struct weft_core_link *weft_checked_route(struct weft_core *core, const uint8_t *bytes,
					  size_t *size, struct weft_core_link *own);

/* Whether to deliver a packet that came before its link was established. Sets *size likewise. */
bool weft_checked_take_early(struct weft_core_link *link, const uint8_t *bytes, size_t *size);

#endif
