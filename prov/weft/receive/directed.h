/* What becomes of posted receives when the peer that they name changes or is given up. */
#ifndef WEFT_DIRECTED_H
#define WEFT_DIRECTED_H

#include "peer/endpoint.h"

extern const struct weft_endpoint_hooks weft_directed_hooks;

#endif
