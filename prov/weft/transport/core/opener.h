/*
 * Opens the core endpoint of a dial. Where that can block, a short-lived thread does it without
 * the lock, so that an unreachable address delays neither other dials nor heartbeats.
 */
#ifndef WEFT_OPENER_H
#define WEFT_OPENER_H

#include "transport/core/core_link.h"

/* Returns 0 or a cause. */
int weft_opener_start(struct weft_link *link, const struct weft_listener *from,
		      const struct weft_addr *to, const struct weft_hello *hello);

/* Carries on with the dials whose endpoints are open. */
void weft_opener_collect(struct weft_core *core);

/* Waits for every thread; their links must be closed. */
void weft_opener_finish(struct weft_core *core);

#endif
