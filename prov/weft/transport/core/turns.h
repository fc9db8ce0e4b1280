/*
 * Soft-iWARP completes a send, or a read that fails, before a read that was posted earlier.
 * libfabric relies on the order, and then reports work twice. So on such a device nothing is posted
 * behind a read, and while a packet waits no further read begins.
 */
#ifndef WEFT_TURNS_H
#define WEFT_TURNS_H

#include "transport/core/core_link.h"

/* Replaces the core's operations with ones that take turns. Other devices pay nothing. */
void weft_turns_enforce(struct weft_core *core);

/* Whether a packet must wait for the link's reads. If so, it has the next turn. */
bool weft_turns_hold_packet(struct weft_core_link *link);

/*
 * Call it in each maintenance of a link whose packet_turn is set and whose reads have ended.
 * Returns true while the turn lasts. It ends even if nothing is left to send.
 */
bool weft_turns_count_down(struct weft_core_link *link);

#endif
