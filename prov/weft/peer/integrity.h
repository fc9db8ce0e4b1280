/*
 * FI_OFI_WEFT_CHECKSUM: which sessions and links are checked, and what follows from a mismatch.
 *
 * A session is checked from its first checked hello on, and then takes no other kind. An endpoint
 * with the variable set rejects a plain dial, which has the dialer make a checked one. Only version
 * 1.0 is let in unchecked. A checked session's links are checked if they cross a network; see
 * transport/core/checked.h for their packets, and protocol/verify.h for their reads.
 */
#ifndef WEFT_INTEGRITY_H
#define WEFT_INTEGRITY_H

#include "peer/paths.h"

static inline bool weft_integrity_is_on(const struct weft_peer *peer)
{
	return peer->hot->terms.features & WEFT_FEATURE_CHECKSUM;
}

/* Completes a hello of ours, whose kind and generation are set. */
void weft_integrity_introduce(const struct weft_peer *peer, struct weft_hello *hello);

/* Whether a dial or an accept is plain, and should have been checked. peer may be NULL. */
bool weft_integrity_refuses(const struct weft_endpoint *endpoint, const struct weft_peer *peer,
			    const struct weft_hello *hello);

/* The peer has rejected our plain dial. The next ones are checked. */
void weft_integrity_take_demand(struct weft_peer *peer);

/* Takes the hello of a main link. is_first says that it begins the session. */
void weft_integrity_take_hello(struct weft_peer *peer, const struct weft_hello *hello,
			       bool is_first);

/* Call it before a main link or a side link is established. */
void weft_integrity_take_link(struct weft_peer *peer, struct weft_link *link);

/*
 * A link or its dial has failed with FI_WEFT_CORRUPT, and is about to be closed. Counts that, tells
 * the user, and holds it against the path. path is that of an extra link, or NULL.
 */
void weft_integrity_note_mismatch(struct weft_peer *peer, const struct weft_path *path, int cause);

/* The same for a dial that has come to the endpoint damaged, and so from no known peer. */
void weft_integrity_note_damaged_dial(struct weft_endpoint *endpoint,
				      const struct weft_connreq *connreq);

#endif
