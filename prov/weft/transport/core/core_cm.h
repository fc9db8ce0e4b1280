/* Connection management over a core: turns its CM events and failed links into our events. */
#ifndef WEFT_CORE_CM_H
#define WEFT_CORE_CM_H

#include "transport/core/core.h"

/* See struct weft_transport_ops. */
size_t weft_core_poll_connections(struct weft_transport *transport);
size_t weft_core_maintain(struct weft_transport *transport);

#endif
