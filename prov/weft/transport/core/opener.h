/*
 * Takes a new link's MSG endpoint from fi_endpoint to fi_connect or fi_accept. Over verbs two of
 * the steps are slow, and run without the lock. fi_enable, which makes the queue pair, is a job. A
 * dial's fi_endpoint waits for ibacm where that runs, and on libfabric 1.x up to 2 s for an
 * unreachable address, so it gets a short-lived thread.
 */
#ifndef WEFT_OPENER_H
#define WEFT_OPENER_H

#include "transport/core/core_link.h"

/* These return 0 or a cause. A failure after they have returned fails the link. */
int weft_opener_dial(struct weft_core_link *link, const struct weft_listener *from,
		     const struct weft_addr *to, const struct weft_hello *hello);
int weft_opener_accept(struct weft_core_link *link, const struct weft_connreq *connreq,
		       const struct weft_hello *hello);

/* Carries on with the dials whose threads are done. */
void weft_opener_collect(struct weft_core *core);

/* Waits for every dial's thread. The links of those dials must have been closed. */
void weft_opener_finish(struct weft_core *core);

/* The listener is closing, so it rejects the requests whose accepts are under way. */
void weft_opener_forget_listener(struct weft_core *core, const struct weft_listener *listener);

#endif
