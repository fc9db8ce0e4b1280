/*
 * File descriptors belong to the process, and queue pairs to the device. So when one domain runs
 * out, the others of its process park some of their links too.
 */
#ifndef WEFT_SHORTAGE_H
#define WEFT_SHORTAGE_H

#include "worker/domain.h"

/* For the service thread of a domain whose budget is_short. Call it without any lock. */
void weft_shortage_spread(struct weft_domain *domain);

#endif
