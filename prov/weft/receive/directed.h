/*
 * Directed receives: rematches them when the identity of the peer that they name changes, and fails
 * them when that peer is given up.
 */
#ifndef WEFT_DIRECTED_H
#define WEFT_DIRECTED_H

#include "peer/endpoint.h"

extern const struct weft_endpoint_hooks weft_directed_hooks;

#endif
