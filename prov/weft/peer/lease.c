#include "peer/lease.h"

#include <inttypes.h>

#include "peer/output.h"
#include "peer/paths.h"
#include "peer/registration.h"
#include "peer/trace.h"

/* The most leases on one link. Further regions are reached in software. */
#define WEFT_LEASES_MAX 65536

static struct weft_lease *weft_lease_find(const struct weft_leases *leases, uint64_t key)
{
	if (!leases)
		return NULL;
	weft_hash_each (node, &leases->by_key, weft_hash_mix(0, key)) {
		struct weft_lease *lease = weft_owner(node, struct weft_lease, node);

		if (lease->region.key == key)
			return lease;
	}
	return NULL;
}

static bool weft_lease_covers(const struct weft_lease *lease, const struct weft_range *range)
{
	uint64_t offset = range->addr - lease->region.addr;

	return range->key == lease->region.key && range->addr >= lease->region.addr &&
	       offset <= lease->region.size && range->size <= lease->region.size - offset;
}

/* A lease is for the main link alone, so a transfer that several rails can share does without. */
static bool weft_lease_would_forgo_stripes(const struct weft_op *op)
{
	const struct weft_peer *peer = op->peer;
	const struct weft_paths *paths = peer->hot->paths;

	if (!paths || op->size <= WEFT_STRIPE_MIN)
		return false;
	weft_each_path (path, peer) {
		struct weft_pair pair = weft_path_pair(peer, path);

		if (pair.local != paths->active.local && path->partner != WEFT_NO_RAIL &&
		    !path->failed && !weft_paths_is_standby(peer, pair))
			return true;
	}
	return false;
}

struct weft_lease *weft_lease_find_for(const struct weft_op *op)
{
	const struct weft_peer *peer = op->peer;
	struct weft_lease *lease;

	if (!(op->kind & FI_RMA) || !op->size || op->in_software || peer->hot->parking ||
	    peer->endpoint->state != WEFT_ENDPOINT_ENABLED || weft_lease_would_forgo_stripes(op))
		return NULL;
	/* verbs has the processor copy a short chunk of a write, even from a dmabuf. */
	if (op->on_gpu && op->kind & FI_WRITE)
		return NULL;
	/* Only the target's software can write a completion. */
	if (op->envelope.flags & WEFT_FRAME_CQ_DATA)
		return NULL;
	lease = weft_lease_find(weft_leases_of(peer), op->targets.ranges[0].key);
	if (!lease || !(lease->access & (op->kind & FI_READ ? WEFT_LEASE_READ : WEFT_LEASE_WRITE)))
		return NULL;
	/* A mistake would make the device end the connection. The target's software reports it. */
	for (size_t i = 0; i < op->targets.count; i++) {
		if (!weft_lease_covers(lease, &op->targets.ranges[i]))
			return NULL;
	}
	return lease;
}

static bool weft_lease_is_usable(const struct weft_peer *peer)
{
	return weft_peer_carrier(peer)->is_device && peer->worker->params.zero_copy;
}

bool weft_lease_is_wanted(const struct weft_op *op)
{
	const struct weft_leases *leases = weft_leases_of(op->peer);

	if (!weft_lease_is_usable(op->peer) || !op->targets.count)
		return false;
	return !leases || !((leases->has_unlent && leases->unlent == op->targets.ranges[0].key) ||
			    weft_lease_find(leases, op->targets.ranges[0].key));
}

/* NULL without memory. */
static struct weft_leases *weft_leases_open(struct weft_peer *peer)
{
	struct weft_leases *leases = weft_leases_of(peer);

	if (leases)
		return leases;
	leases = weft_peer_bulk(peer) ? weft_os_zalloc(sizeof(*leases)) : NULL;
	if (!leases)
		return NULL;
	weft_hash_init(&leases->by_key);
	weft_list_init(&leases->all);
	peer->hot->bulk->leases = leases;
	return leases;
}

void weft_lease_note_answer(const struct weft_op *op)
{
	struct weft_leases *leases = weft_lease_is_wanted(op) ? weft_leases_open(op->peer) : NULL;

	if (!leases)
		return;
	leases->has_unlent = true;
	leases->unlent = op->targets.ranges[0].key;
}

/* A lease that we cannot use or keep is ignored. Its recall is answered all the same. */
int weft_lease_take(struct weft_peer *peer, const struct weft_frame *frame)
{
	struct weft_leases *leases = weft_leases_of(peer);
	struct weft_lease *lease;

	if (frame->target_count != 1 || frame->source_count != 1 ||
	    frame->targets[0].size != frame->sources[0].size)
		return FI_WEFT_PROTOCOL;
	if (frame->link != peer->hot->link->id || !weft_lease_is_usable(peer) ||
	    weft_lease_find(leases, frame->targets[0].key))
		return 0;
	leases = weft_leases_open(peer);
	lease = leases && leases->count < WEFT_LEASES_MAX ? weft_os_alloc(sizeof(*lease)) : NULL;
	if (!lease)
		return 0;
	*lease = (struct weft_lease){ .region = frame->targets[0],
				      .device = frame->sources[0],
				      .access = (unsigned)frame->code };
	if (!peer->worker->params.native_writes || !weft_peer_carrier(peer)->confirms_writes)
		lease->access &= ~WEFT_LEASE_WRITE;
	weft_hash_insert(&leases->by_key, &lease->node, weft_hash_mix(0, lease->region.key));
	weft_list_append(&leases->all, &lease->listed);
	leases->count++;
	weft_trace(peer, "lends us its region %#" PRIx64, lease->region.key);
	return 0;
}

static enum weft_blocker weft_lease_return_step(struct weft_op *op)
{
	const struct weft_frame frame = { .type = WEFT_FRAME_RETURN,
					  .link = op->lease.link,
					  .code = op->lease.key };

	return weft_output_last_frame(op, &frame);
}

/* Frees a recalled lease that has no users, and tells the peer. */
static void weft_lease_return(struct weft_peer *peer, struct weft_lease *lease)
{
	weft_op_schedule(lease->returning, WEFT_PENDING_ANSWERS, weft_lease_return_step);
	weft_list_cut(&lease->listed);
	weft_leases_of(peer)->count--;
	weft_os_free(lease);
}

void weft_lease_put(struct weft_peer *peer, struct weft_lease *lease)
{
	weft_leases_of(peer)->users--;
	if (!--lease->users && lease->returning)
		weft_lease_return(peer, lease);
}

int weft_lease_take_recall(struct weft_peer *peer, const struct weft_frame *frame)
{
	struct weft_lease *lease = weft_lease_find(weft_leases_of(peer), frame->code);
	struct weft_op *op;

	/* The leases of an earlier link have ended with it. */
	if (frame->link != peer->hot->link->id)
		return 0;
	op = weft_op_open(peer);
	if (!op)
		return FI_WEFT_NO_MEMORY;
	op->lease.link = peer->hot->link->remote_id;
	op->lease.key = frame->code;
	if (!lease) {
		weft_op_schedule(op, WEFT_PENDING_ANSWERS, weft_lease_return_step);
		return 0;
	}
	weft_hash_remove(&weft_leases_of(peer)->by_key, &lease->node);
	lease->returning = op;
	if (!lease->users)
		weft_lease_return(peer, lease);
	return 0;
}

/*
 * Takes a native op off its lease, and adds it to the list unless nobody wants it any more. It will
 * not try a lease again: a long one would then start from its first byte after every break.
 */
static void weft_lease_evict(struct weft_op *op, struct weft_list *reissued)
{
	weft_lease_put(op->peer, op->native.lease);
	op->role = WEFT_ROLE_NONE;
	if (op->abandoned) {
		weft_op_end(op, WEFT_DISCARDED);
		return;
	}
	weft_registration_release(op);
	weft_op_enter(op, WEFT_PHASE_QUEUED);
	op->step = op->native.start;
	op->bulk = false;
	op->in_software = op->reissued = true;
	weft_list_move(reissued, &op->node);
	weft_peer_rare_counters(op->peer)->rma_reissued++;
}

void weft_leases_close(struct weft_peer *peer)
{
	struct weft_leases *leases = weft_leases_of(peer);
	struct weft_hot *hot = peer->hot;
	struct weft_list reissued;

	if (!leases)
		return;
	weft_list_init(&reissued);
	weft_list_each_safe (node, &hot->ops) {
		struct weft_op *op = weft_owner(node, struct weft_op, member);

		if (op->role == WEFT_ROLE_NATIVE)
			weft_lease_evict(op, &reissued);
	}
	weft_list_splice(hot->queues[WEFT_PENDING_TX].next, &reissued);
	weft_list_each_safe (node, &leases->all)
		weft_os_free(weft_owner(node, struct weft_lease, listed));
	weft_hash_fini(&leases->by_key);
	weft_os_free(leases);
	hot->bulk->leases = NULL;
}
