#include "progress/revoke.h"

#include "peer/loan.h"
#include "progress/workers.h"
#include "protocol/target.h"

/* How often to poll for a reader's DONE frame. The pauses add up to a few round trips. */
#define WEFT_REGION_TURNS 8
/* How long peers have to return their leases, before their links are closed. */
#define WEFT_RECALL_PATIENCE (250 * WEFT_MS)
/* A peer that polls answers sooner than the shortest sleep would end, so these polls come first. */
#define WEFT_RECALL_SPINS 100

/* Waits until the pin's loans are returned, or ends them by force at the deadline. Frees the pin.
 */
static void weft_revoke_finish_pin(struct weft_pin *pin, uint64_t deadline)
{
	struct weft_worker *worker = pin->worker;
	uint64_t pause = WEFT_PAUSE_MIN;
	bool is_late = false;

	weft_worker_enter(worker);
	for (unsigned turn = 0; !weft_list_empty(&pin->loans) && !is_late; turn++) {
		if (turn >= WEFT_RECALL_SPINS) {
			pause = weft_workers_pause(worker, pause);
			is_late = weft_os_now() >= deadline;
		}
		weft_loans_recall(pin);
		weft_progress(worker);
	}
	weft_loans_seize(pin);
	weft_pin_put(pin, false);
	weft_worker_leave(worker);
}

void weft_revoke_pins(struct weft_domain *domain, struct weft_region *region)
{
	uint64_t workers = weft_pins_forbid(domain, region), deadline;
	struct weft_list pins, *node;

	if (!workers)
		return;
	weft_list_init(&pins);
	/* Every peer is asked before any is waited for. */
	for (; workers; workers &= workers - 1) {
		struct weft_worker *worker = domain->workers[__builtin_ctzll(workers)];
		struct weft_list own;

		weft_list_init(&own);
		weft_worker_enter(worker);
		weft_pins_withdraw(worker, region, &own);
		weft_list_each (each, &own)
			weft_loans_recall(weft_owner(each, struct weft_pin, withdrawn));
		weft_worker_leave(worker);
		weft_list_splice(&pins, &own);
	}
	deadline = weft_os_now() + WEFT_RECALL_PATIENCE;
	while ((node = weft_list_pop(&pins)))
		weft_revoke_finish_pin(weft_owner(node, struct weft_pin, withdrawn), deadline);
}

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
