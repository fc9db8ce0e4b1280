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
	fi_addr_t source; /* for fi_cq_readfrom */
	int cause;        /* 0 for a success; otherwise the error entry's prov_errno */
	/* Only if cause is not 0. */
	bool has_peer;         /* peer is set */
	struct weft_addr peer; /* the address to put in err_data */
	size_t overflow;       /* olen: bytes that did not fit the receive */
};

struct weft_cq {
	struct weft_completion *ring; /* NULL until the first reservation */
	size_t mask;                  /* the ring's size, a power of two, minus 1 */
	size_t head;                  /* index of the oldest entry */
	size_t count;                 /* entries that are filled and unread */
	size_t room;                  /* entries that are neither filled nor reserved */
	size_t most_room;             /* the ring shrinks when room exceeds this */
	struct weft_wait *wait;       /* signaled for each entry; NULL with FI_WAIT_NONE */
};

/* Frees the ring. There is no init: a zeroed struct weft_cq is empty. */
void weft_cq_fini(struct weft_cq *cq);
/* Doubles the ring. False without memory. */
bool weft_cq_grow(struct weft_cq *cq);
void weft_cq_shrink(struct weft_cq *cq);

/* Reserves one entry for a later weft_cq_push. False without memory. */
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

/* Removes the oldest count entries. The ring may move, so pointers to entries become invalid. */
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
