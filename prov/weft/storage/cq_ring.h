/*
 * One worker's part of a completion queue. An operation reserves its entry when it is accepted, so
 * the queue never overruns and reporting never allocates. The worker's lock must be held.
 */
#ifndef WEFT_CQ_RING_H
#define WEFT_CQ_RING_H

#include <rdma/fi_eq.h>

#include "storage/wait.h"
#include "util/list.h"
#include "wire/addr.h"

struct weft_completion {
	struct fi_cq_tagged_entry entry;
	fi_addr_t source;
	int cause;
	/* Only if cause is not 0. */
	bool has_peer;
	struct weft_addr peer;
	size_t overflow;
};

struct weft_cq {
	struct weft_completion *ring;
	size_t mask;
	size_t head;
	size_t count;
	size_t room;      /* neither filled nor reserved */
	size_t most_room; /* with more than this, the ring is made smaller */
	struct weft_wait *wait;
};

/* A zeroed struct weft_cq is empty. */
void weft_cq_fini(struct weft_cq *cq);
bool weft_cq_grow(struct weft_cq *cq);
void weft_cq_shrink(struct weft_cq *cq);

static inline bool weft_cq_reserve(struct weft_cq *cq)
{
	if (weft_unlikely(!cq->room) && !weft_cq_grow(cq))
		return false;
	cq->room--;
	return true;
}

static inline void weft_cq_unreserve(struct weft_cq *cq)
{
	cq->room++;
}

/* Turns a reservation into an entry, for the caller to fill. */
static inline struct weft_completion *weft_cq_push(struct weft_cq *cq)
{
	weft_wait_signal(cq->wait);
	return &cq->ring[(cq->head + cq->count++) & cq->mask];
}

static inline const struct weft_completion *weft_cq_peek(const struct weft_cq *cq)
{
	return cq->count ? &cq->ring[cq->head] : NULL;
}

static inline const struct weft_completion *weft_cq_at(const struct weft_cq *cq, size_t position)
{
	return &cq->ring[(cq->head + position) & cq->mask];
}

/* Pointers to entries do not survive this. */
static inline void weft_cq_drop(struct weft_cq *cq, size_t count)
{
	cq->room += count;
	cq->count -= count;
	/* Starting over keeps a large ring's few live entries in the cache. */
	cq->head = cq->count ? (cq->head + count) & cq->mask : 0;
	if (weft_unlikely(cq->room > cq->most_room))
		weft_cq_shrink(cq);
}

#endif
