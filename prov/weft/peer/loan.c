#include "peer/loan.h"

#include "peer/connect.h"
#include "peer/output.h"
#include "peer/registration.h"

struct weft_loan {
	struct weft_hash_node node; /* in its peer's table */
	struct weft_list listed;    /* in that table's list */
	struct weft_list of_pin;    /* in pin->loans */
	struct weft_peer *peer;
	struct weft_pin *pin;
	uint64_t key;  /* the region's */
	bool recalled; /* a RECALL has been written */
};

/* The loans of one link. */
struct weft_loans {
	struct weft_hash by_key;
	struct weft_list all;
};

static struct weft_loans *weft_loans_of(const struct weft_peer *peer)
{
	return peer->hot->bulk ? peer->hot->bulk->loans : NULL;
}

static struct weft_loan *weft_loan_find(const struct weft_peer *peer, uint64_t key)
{
	const struct weft_loans *loans = weft_loans_of(peer);

	if (!loans)
		return NULL;
	weft_hash_each (node, &loans->by_key, weft_hash_mix(0, key)) {
		struct weft_loan *loan = weft_owner(node, struct weft_loan, node);

		if (loan->key == key)
			return loan;
	}
	return NULL;
}

/* What a device may do to the region on the peer's behalf. It cannot count what it does. */
static uint64_t weft_loan_access(const struct weft_peer *peer, const struct weft_region *region)
{
	const struct weft_endpoint *endpoint = peer->endpoint;
	uint64_t access = region->access & endpoint->serves & (FI_REMOTE_READ | FI_REMOTE_WRITE);

	if (endpoint->bindings[WEFT_BINDING_REMOTE_READ].counter)
		access &= ~FI_REMOTE_READ;
	if (endpoint->bindings[WEFT_BINDING_REMOTE_WRITE].counter || region->counter ||
	    !peer->worker->params.native_writes || !weft_peer_carrier(peer)->confirms_writes)
		access &= ~FI_REMOTE_WRITE;
	return endpoint->serves & FI_RMA ? access : 0;
}

/* The region with this key, if it can be lent on the present link and has not been; or NULL. */
static struct weft_region *weft_loan_find_region(const struct weft_peer *peer, uint64_t key)
{
	struct weft_region *region;

	/* The peer learns from our SETTINGS that it may get a LEASE. */
	if (!(peer->hot->terms.features & WEFT_FEATURE_LEASE) || peer->hot->terms.settings_due ||
	    !peer->worker->params.zero_copy || !weft_peer_carrier(peer)->is_device ||
	    peer->endpoint->state != WEFT_ENDPOINT_ENABLED || weft_loan_find(peer, key))
		return NULL;
	region = weft_region_find(&peer->worker->domain->regions, key);
	return region && weft_loan_access(peer, region) ? region : NULL;
}

/* Returns false without memory. */
static bool weft_loan_open(struct weft_peer *peer, struct weft_pin *pin, uint64_t key)
{
	struct weft_loans *loans = weft_loans_of(peer);
	struct weft_loan *loan;

	if (!loans) {
		loans = weft_peer_bulk(peer) ? weft_os_alloc(sizeof(*loans)) : NULL;
		if (!loans)
			return false;
		weft_hash_init(&loans->by_key);
		weft_list_init(&loans->all);
		peer->hot->bulk->loans = loans;
	}
	loan = weft_os_alloc(sizeof(*loan));
	if (!loan)
		return false;
	*loan = (struct weft_loan){ .peer = peer, .pin = pin, .key = key };
	weft_hash_insert(&loans->by_key, &loan->node, weft_hash_mix(0, key));
	weft_list_append(&loans->all, &loan->listed);
	weft_list_append(&pin->loans, &loan->of_pin);
	return true;
}

static void weft_loan_close(struct weft_loan *loan)
{
	weft_hash_remove(&weft_loans_of(loan->peer)->by_key, &loan->node);
	weft_list_cut(&loan->listed);
	weft_list_cut(&loan->of_pin);
	weft_os_free(loan);
}

/* Writes the LEASE for a region whose pin the op has. Returns as a step does. */
static enum weft_blocker weft_loan_write(struct weft_op *op, const struct weft_region *region,
					 uint64_t access)
{
	struct weft_peer *peer = op->peer;
	struct weft_pin *pin = op->registration->pin;
	const struct weft_frame frame = {
		.type = WEFT_FRAME_LEASE,
		.link = peer->hot->link->remote_id,
		.code = (access & FI_REMOTE_READ ? WEFT_LEASE_READ : 0) |
			(access & FI_REMOTE_WRITE ? WEFT_LEASE_WRITE : 0),
		.target_count = 1,
		.source_count = 1,
		.targets = { { region->origin, region->memory.iov_len, region->key } },
		.sources = { pin->range },
	};
	enum weft_blocker blocker = weft_output_make_room(peer, weft_frame_size(&frame));

	/* While the op waited, its region may have been closed, and another have got the key. */
	if (blocker || pin->descriptor != region || !weft_loan_open(peer, pin, region->key))
		return blocker;
	return weft_output_frame(peer, &frame, NULL);
}

/* Whatever goes wrong, the peer only goes on in software. */
static enum weft_blocker weft_loan_step(struct weft_op *op)
{
	struct weft_region *region = weft_loan_find_region(op->peer, op->lease.key);
	enum weft_blocker blocker = WEFT_NOT_BLOCKED;

	if (region) {
		uint64_t access = weft_loan_access(op->peer, region);

		weft_op_set_memory(op, &region->memory, (void *[]){ region }, 1,
				   region->memory.iov_len);
		blocker = weft_registration_acquire_pin(op, access);
		if (!blocker && weft_registration_count(op))
			blocker = weft_loan_write(op, region, access);
	}
	if (!blocker)
		weft_op_end(op, 0);
	return blocker;
}

void weft_loan_offer_region(struct weft_peer *peer, uint64_t key)
{
	struct weft_op *op = weft_loan_find_region(peer, key) ? weft_op_open(peer) : NULL;

	if (!op)
		return;
	op->lease.key = key;
	weft_op_schedule(op, WEFT_PENDING_ANSWERS, weft_loan_step);
	/* Where the region cannot be pinned, end now, so that the answer need not be queued. */
	if (peer->hot->queues[WEFT_PENDING_ANSWERS].next == &op->node)
		weft_loan_step(op);
}

void weft_loans_recall(struct weft_pin *pin)
{
	weft_list_each (node, &pin->loans) {
		struct weft_loan *loan = weft_owner(node, struct weft_loan, of_pin);
		const struct weft_frame frame = { .type = WEFT_FRAME_RECALL,
						  .link = loan->peer->hot->link->remote_id,
						  .code = loan->key };

		if (loan->recalled || weft_output_frame(loan->peer, &frame, NULL))
			continue;
		loan->recalled = true;
		weft_peer_ready(loan->peer);
	}
}

void weft_loans_seize(struct weft_pin *pin)
{
	while (!weft_list_empty(&pin->loans))
		weft_connect_drop(weft_owner(pin->loans.next, struct weft_loan, of_pin)->peer);
}

int weft_loan_take_return(struct weft_peer *peer, const struct weft_frame *frame)
{
	struct weft_loan *loan = weft_loan_find(peer, frame->code);

	if (loan && loan->recalled && frame->link == peer->hot->link->id)
		weft_loan_close(loan);
	return 0;
}

void weft_loans_close(struct weft_peer *peer)
{
	struct weft_loans *loans = weft_loans_of(peer);

	if (!loans)
		return;
	weft_list_each_safe (node, &loans->all)
		weft_loan_close(weft_owner(node, struct weft_loan, listed));
	weft_hash_fini(&loans->by_key);
	weft_os_free(loans);
	peer->hot->bulk->loans = NULL;
}
