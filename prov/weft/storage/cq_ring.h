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
	struct weft_completion *end;  /* of the ring, whose size is a power of two */
	struct weft_completion *head; /* the oldest entry */
	struct weft_completion *tail; /* the next to be filled */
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

/* Reserves one entry for a later weft_cq_push. cq->room must not be 0. */
static inline void weft_cq_reserve_room(struct weft_cq *cq)
{
	cq->room--;
}

/* As weft_cq_reserve_room, but grows the ring if need be. False without memory. */
static inline bool weft_cq_reserve(struct weft_cq *cq)
{
	if (weft_unlikely(!cq->room) && !weft_cq_grow(cq))
		return false;
	weft_cq_reserve_room(cq);
	return true;
}

static inline void weft_cq_unreserve(struct weft_cq *cq)
{
	cq->room++;
}

static inline struct weft_completion *weft_cq_next(const struct weft_cq *cq,
						   struct weft_completion *completion)
{
	return weft_unlikely(completion + 1 == cq->end) ? cq->ring : completion + 1;
}

/* Turns a reservation into an entry, for the caller to fill and then to signal cq->wait for. */
static inline struct weft_completion *weft_cq_push(struct weft_cq *cq)
{
	struct weft_completion *completion = cq->tail;

	cq->tail = weft_cq_next(cq, completion);
	cq->count++;
	return completion;
}

static inline struct weft_completion *weft_cq_peek(const struct weft_cq *cq)
{
	return cq->count ? cq->head : NULL;
}

/*
 * Removes the oldest count entries, which end before rest. Returns whether the caller should then
 * call weft_cq_shrink, after which pointers to entries are invalid.
 */
static inline bool weft_cq_drop(struct weft_cq *cq, size_t count, struct weft_completion *rest)
{
	cq->room += count;
	cq->count -= count;
	/* Starting over keeps a large ring's few live entries in the cache. */
	if (!cq->count)
		rest = cq->tail = cq->ring;
	cq->head = rest;
	return weft_unlikely(cq->room > cq->most_room);
}

#endif
