/* Taking a region away from the peers, without breaking a link where that can be helped. */
#ifndef WEFT_REVOKE_H
#define WEFT_REVOKE_H

#include "progress/domain.h"
#include "storage/region.h"

/* Nothing touches its memory afterwards. May release the lock for a few milliseconds. */
void weft_revoke_region(struct weft_domain *domain, struct weft_region *region);

#endif
