#include "progress/revoke.h"

#include "progress/progress.h"
#include "protocol/target.h"

/* Their pauses add up to some round trips. */
#define WEFT_REGION_TURNS 8

/*
 * The application can learn that a read is over while the reader's DONE is still on its way.
 * Revoking the read then would cost the link.
 */
void weft_revoke_region(struct weft_domain *domain, struct weft_region *region)
{
	struct weft_worker *worker = &domain->worker;
	uint64_t pause = WEFT_PAUSE_MIN;

	for (int turn = 0; turn <= WEFT_REGION_TURNS && weft_target_is_exposed(worker, region->key);
	     turn++) {
		if (turn)
			pause = weft_progress_pause(domain, pause);
		weft_progress(domain);
	}
	weft_hash_remove(&worker->regions, &region->node);
	weft_target_revoke(worker, region->key);
}
