#include "progress/revoke.h"

#include "progress/workers.h"
#include "protocol/target.h"

/* How often to poll for a reader's DONE frame. The pauses add up to a few round trips. */
#define WEFT_REGION_TURNS 8

/*
 * The application can learn that a read is over while the reader's DONE is still on its way.
 * Revoking the region then would break the link, so this waits briefly for the DONE.
 */
static void weft_revoke_await_readers(struct weft_worker *worker, uint64_t key)
{
	uint64_t pause = WEFT_PAUSE_MIN;

	weft_worker_enter(worker);
	for (int turn = 0; turn <= WEFT_REGION_TURNS && weft_target_is_exposed(worker, key);
	     turn++) {
		if (turn)
			pause = weft_workers_pause(worker, pause);
		weft_progress(worker);
	}
	weft_worker_leave(worker);
}

void weft_revoke_region(struct weft_domain *domain, struct weft_region *region)
{
	for (unsigned i = 0; i < domain->worker_count; i++)
		weft_revoke_await_readers(domain->workers[i], region->key);
	weft_domain_enter(domain);
	weft_hash_remove(&domain->regions, &region->node);
	for (unsigned i = 0; i < domain->worker_count; i++)
		weft_target_revoke(domain->workers[i], region->key);
	weft_domain_leave(domain);
}
