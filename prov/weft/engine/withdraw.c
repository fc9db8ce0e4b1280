#include "engine/withdraw.h"

#include "engine/progress.h"
#include "proto/target.h"

/* Their pauses add up to some round trips. */
#define WEFT_REGION_TURNS 8

/*
 * The application can learn that a read is over while the reader's DONE is still on its way.
 * Revoking the read then would cost the link.
 */
void weft_withdraw_region(struct weft_domain *domain, struct weft_region *region)
{
	struct weft_hub *hub = &domain->hub;
	uint64_t pause = WEFT_PAUSE_MIN;

	for (int turn = 0; turn <= WEFT_REGION_TURNS && weft_target_is_lent(hub, region->key);
	     turn++) {
		if (turn)
			pause = weft_progress_pause(domain, pause);
		weft_progress(domain);
	}
	weft_hash_remove(&hub->regions, &region->node);
	weft_target_revoke(hub, region->key);
}
