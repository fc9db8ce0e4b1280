/*
 * Keeps a worker within its domain's budget of connections (worker/budget.h). A peer is *seated*
 * while its main link, or its dial or accept, holds a slot. Dials that get none wait in a queue,
 * and seated peers make room: idle ones first, and busy ones when they have had their turn.
 */
#ifndef WEFT_ADMISSION_H
#define WEFT_ADMISSION_H

#include "peer/peer.h"

/* Take and return a slot, and wake the workers that must act on that. */
bool weft_admission_take(struct weft_worker *worker, enum weft_slot slot);
void weft_admission_put(struct weft_worker *worker, enum weft_slot slot);

/* Gives a slot that has been taken to a hot peer, which has none. */
void weft_admission_seat(struct weft_peer *peer, enum weft_slot slot);
/* Takes the peer out of the queue, or out of its seat. Returns its slot, which is still taken. */
enum weft_slot weft_admission_unseat(struct weft_peer *peer);

/* Whether a hot peer may dial now. If not it is queued, and weft_dial is called when it may. */
bool weft_admission_request(struct weft_peer *peer);

/*
 * A dial or an accept has failed. Returns whether that was for lack of something that parking other
 * links will free, such as file descriptors. The budget has then been lowered.
 */
bool weft_admission_absorbs(struct weft_peer *peer, int cause);

/* Whether weft_admission_review has anything to do. */
static inline bool weft_admission_is_tight(const struct weft_worker *worker)
{
	return worker->runtime.starved || worker->admission.waits_since ||
	       (!weft_list_empty(&worker->admission.seated) &&
		weft_budget_is_exceeded(&worker->domain->budget, worker->read_at));
}

/* Starts the dials for which there is room, and makes more. */
void weft_admission_review(struct weft_worker *worker);

/* When that is next needed, on the worker's clock; or WEFT_NEVER. */
static inline uint64_t weft_admission_due(const struct weft_worker *worker)
{
	return weft_admission_is_tight(worker) ? worker->now + WEFT_MS + worker->admission.pause
					       : WEFT_NEVER;
}

#endif
