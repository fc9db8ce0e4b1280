/* Revokes peers' access to a region, without breaking a link where that can be avoided. */
#ifndef WEFT_REVOKE_H
#define WEFT_REVOKE_H

#include "storage/region.h"
#include "worker/domain.h"

/*
 * Ends the region's leases, and lets go of its pins. It gets no more until weft_pins_allow. This
 * takes a round trip to the leases' holders, or a quarter of a second if one of them does not
 * answer. Call it without any lock.
 */
void weft_revoke_pins(struct weft_domain *domain, struct weft_region *region);

/*
 * After weft_revoke_pins: removes the region from the domain, and fails the transfers that use it.
 * Nothing touches its memory afterwards. It may take a few milliseconds. Call it without any lock.
 */
void weft_revoke_region(struct weft_domain *domain, struct weft_region *region);

#endif
