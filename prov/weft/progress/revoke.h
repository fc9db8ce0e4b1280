/* Revokes peers' access to a region, without breaking a link where that can be avoided. */
#ifndef WEFT_REVOKE_H
#define WEFT_REVOKE_H

#include "storage/region.h"
#include "worker/domain.h"

/*
 * Removes the region from the domain, and fails the transfers that use it. Nothing touches its
 * memory afterwards. It may take a few milliseconds. Call it without any lock.
 */
void weft_revoke_region(struct weft_domain *domain, struct weft_region *region);

#endif
