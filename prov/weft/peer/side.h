/*
 * A peer's extra links, at most one on each of our rails. A *path probe* only shows whether its
 * path reaches the peer. A *side link* carries RMA reads of long transfers, and no packets. It
 * belongs to the main link and closes with it, so closing the main link still stops every access
 * to an op's memory. The peer must have paths, unless a function says otherwise.
 */
#ifndef WEFT_SIDE_H
#define WEFT_SIDE_H

#include "peer/handshake.h"
#include "peer/paths.h"
#include "wire/frame.h"

/* Starts a probe or a side link on a rail that has none. False if the budget has no slot. */
bool weft_side_dial(struct weft_peer *peer, struct weft_pair pair, enum weft_side_state state);
/* Answers a side dial. The peer need not have paths. Returns WEFT_REJECT_NONE, or why not. */
enum weft_rejection weft_side_accept(struct weft_peer *peer, const struct weft_connreq *connreq,
				     const struct weft_hello *hello);

/* Handles any event of an extra link: the end of its dial or accept, or its failure. */
void weft_side_take_event(struct weft_link *link, struct weft_dial_outcome *outcome);
/* Handles a DROP frame. The peer need not have paths. */
int weft_side_take_drop(struct weft_peer *peer, const struct weft_frame *frame);
/* Ends a dial or an accept that has had no answer in time. */
void weft_side_time_out(struct weft_peer *peer, struct weft_path *path);

/* Closes the rail's extra link, if it has one. The chunks in its reads are read again. */
void weft_side_close(struct weft_peer *peer, struct weft_path *path);
/* The same for a link that has failed. The rail is not dialed again for a tick. */
void weft_side_fail(struct weft_peer *peer, struct weft_path *path, int cause);
/* Closes the side links, and perhaps the probes. Returns whether there was one. Needs no paths. */
bool weft_sides_close(struct weft_peer *peer, bool probes_too);
/* Whether a side link has reads in flight. Needs no paths. */
bool weft_sides_are_reading(const struct weft_peer *peer);

#endif
