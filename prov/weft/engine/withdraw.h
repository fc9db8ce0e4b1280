/* Taking a region away from the peers, without breaking a link where that can be helped. */
#ifndef WEFT_WITHDRAW_H
#define WEFT_WITHDRAW_H

#include "engine/domain.h"
#include "obj/region.h"

/* Nothing touches its memory afterwards. May release the lock for a few milliseconds. */
void weft_withdraw_region(struct weft_domain *domain, struct weft_region *region);

#endif
