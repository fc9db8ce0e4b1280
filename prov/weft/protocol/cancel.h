/*
 * fi_cancel of an operation that depends on a peer. One that has started gets a grace period to
 * finish, so that its completion can say what really happened. After that it is ended by force,
 * whatever the peer does, and its memory is the application's again.
 */
#ifndef WEFT_CANCEL_H
#define WEFT_CANCEL_H

#include "peer/op.h"

/*
 * Cancels a queued op at once, or starts the grace period of a started one. Returns 0, or
 * -FI_ENOMEM with nothing changed.
 */
int weft_cancel_begin(struct weft_op *op);

/* Ends the canceled operations whose time is up. */
void weft_cancel_expire(struct weft_worker *worker);
/* When weft_cancel_expire is next needed, or WEFT_NEVER. */
uint64_t weft_cancel_due(const struct weft_worker *worker);

#endif
