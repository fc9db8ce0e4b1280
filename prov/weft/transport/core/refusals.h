/*
 * Soft-iWARP refuses a dial within rdma_connect, and libfabric 1.17 then gives an error that names
 * no endpoint. A refusal is proof that a peer is dead, so it is never guessed whose it is. Each
 * belongs to a different unanswered dial: once there are as many as such dials, all were refused.
 * Until then a refused dial ends at its deadline, like one that met silence.
 */
#ifndef WEFT_REFUSALS_H
#define WEFT_REFUSALS_H

#include "transport/core/core_link.h"

/* The link has called fi_connect. */
void weft_refusals_expect(struct weft_core_link *link);

/* The other end has accepted or rejected the link, so none of the refusals is its own. */
void weft_refusals_rule_out(struct weft_core_link *link);

/* The link is closing. If it is unanswered, one of the refusals may be its own, and is dropped. */
void weft_refusals_forget(struct weft_core_link *link);

/* Reports the unanswered dials as refused, if it is certain that all were refused. */
void weft_refusals_attribute(struct weft_core *core);

#endif
