/*
 * The leases that we hold on a peer's regions. A lease is the key under which the peer's RDMA
 * device serves a region, with that region's bounds and permissions. It is good for one link, and
 * until the peer recalls it. peer/loan.h is the other side, and protocol/native.h uses leases.
 */
#ifndef WEFT_LEASE_H
#define WEFT_LEASE_H

#include "peer/op.h"

struct weft_lease {
	struct weft_hash_node node; /* in its table, until it is recalled */
	struct weft_list listed;    /* in its table's list */
	struct weft_range region;   /* as the application names it */
	struct weft_range device;   /* as the peer's device does */
	unsigned access;            /* enum weft_lease_access */
	unsigned users;             /* operations that have started under it */
	struct weft_op *returning;  /* once it is recalled: sends RETURN after its last user */
};

/* The leases of one link. */
struct weft_leases {
	struct weft_hash by_key;
	struct weft_list all;
	uint32_t count; /* of all */
	uint32_t users; /* of all together */
	bool has_unlent;
	uint64_t unlent; /* the key of the last short write whose answer came without a lease */
};

/* NULL until the peer lends us a region on the present link, or fails to. */
static inline struct weft_leases *weft_leases_of(const struct weft_peer *peer)
{
	return peer->hot->bulk ? peer->hot->bulk->leases : NULL;
}

/* The lease that covers a read or write, or NULL. */
struct weft_lease *weft_lease_find_for(const struct weft_op *op);

static inline void weft_lease_get(struct weft_peer *peer, struct weft_lease *lease)
{
	lease->users++;
	weft_leases_of(peer)->users++;
}

void weft_lease_put(struct weft_peer *peer, struct weft_lease *lease);

/* Whether the peer may lend us the region that an operation names first, in its answer. */
bool weft_lease_is_wanted(const struct weft_op *op);

/* Call it for a short write that the peer has answered with success. */
void weft_lease_note_answer(const struct weft_op *op);

/* The handlers of LEASE and RECALL. Each returns 0, or a cause to close the link. */
int weft_lease_take(struct weft_peer *peer, const struct weft_frame *frame);
int weft_lease_take_recall(struct weft_peer *peer, const struct weft_frame *frame);

/*
 * Forgets every lease, when the device has none of their work any more. The operations that had
 * started under them go back to the head of their queue, to start again in software.
 */
void weft_leases_close(struct weft_peer *peer);

#endif
