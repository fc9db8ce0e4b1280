/*
 * Objects of one size, in slabs of private pages. A pool starts empty, doubles as it is used,
 * touches no page before it hands it out, and gives idle slabs back when trimmed.
 */
#ifndef WEFT_POOL_H
#define WEFT_POOL_H

#include "util/garbage.h"
#include "util/macros.h"
#include "util/poison.h"

struct weft_slab {
	struct weft_slab *next; /* the next older slab */
	size_t bytes;           /* size of the mapping, which begins with this struct */
	size_t carved;          /* objects handed out at least once */
	size_t idle;            /* its free objects; valid only during a trim */
	bool surplus;           /* see weft_pool_find_surplus */
	void *handle;           /* set by the attach hook, or NULL */
};

/* Lets the owner register each slab. attach returns 0 or a negative error. */
struct weft_pool_hooks {
	int (*attach)(void *owner, void *pages, size_t bytes, void **handle);
	void (*detach)(void *handle);
	void *owner;
	size_t slab_max; /* if not 0, a lower limit on the size of a slab */
};

/* Precedes each object. */
struct weft_pool_header {
	struct weft_pool_header *next; /* in the free list */
	struct weft_slab *slab;        /* the slab that holds the object */
};

struct weft_pool {
	struct weft_pool_header *free; /* the free list, last put first */
	size_t used;                   /* objects that are handed out */
	size_t peak;                   /* the highest value of used since the last trim */
	size_t size;                   /* bytes in an object */
	size_t stride;                 /* size plus the header, in whole cache lines */
	size_t bytes;                  /* size of all slabs together */
	size_t slab_max;               /* slabs double up to this size; the owner may lower it */
	struct weft_slab *slabs;       /* newest first */
	struct weft_pool_hooks hooks;  /* zeroed if there are none */
	int error;                     /* the negative error if its last attempt to grow failed */
};

/* hooks may be NULL. */
void weft_pool_init(struct weft_pool *pool, size_t size, const struct weft_pool_hooks *hooks);
/* Returns the number of objects that were never put back. */
size_t weft_pool_fini(struct weft_pool *pool);

/* Adds one object to the free list; false, with pool->error set, if it cannot. */
bool weft_pool_carve(struct weft_pool *pool);

/*
 * Moves the slabs that have not been needed since the last call to garbage. Returns whether a later
 * call may find more.
 */
bool weft_pool_trim(struct weft_pool *pool, struct weft_garbage **garbage);

/* weft_pool_fini and weft_pool_trim, for an array of pools. */
size_t weft_pools_fini(struct weft_pool *pools, size_t count);
bool weft_pools_trim(struct weft_pool *pools, size_t count, struct weft_garbage **garbage);

/*
 * For a pool whose few live objects keep many slabs from being trimmed. Marks as surplus the newer
 * slabs that those objects could do without, and hands out the other slabs' free objects first.
 * Returns whether any is surplus. The owner should then replace the objects that lie in them.
 */
bool weft_pool_find_surplus(struct weft_pool *pool);

static inline bool weft_pool_is_surplus(const void *object)
{
	return ((const struct weft_pool_header *)object - 1)->slab->surplus;
}

/* Returns an uninitialized object of the free list, which must have one. */
static inline void *weft_pool_take(struct weft_pool *pool)
{
	struct weft_pool_header *header = pool->free;

	pool->free = header->next;
	if (weft_unlikely(++pool->used > pool->peak))
		pool->peak = pool->used;
	weft_unpoison(header + 1, pool->size);
	return header + 1;
}

/* Returns an uninitialized object, or NULL with pool->error set. */
static inline void *weft_pool_get(struct weft_pool *pool)
{
	return weft_likely(pool->free) || weft_pool_carve(pool) ? weft_pool_take(pool) : NULL;
}

static inline void weft_pool_put(struct weft_pool *pool, void *object)
{
	struct weft_pool_header *header = (struct weft_pool_header *)object - 1;

	weft_poison(object, pool->size);
	header->next = pool->free;
	pool->free = header;
	pool->used--;
}

/* What the attach hook returned for the object's slab, such as its registration; or NULL. */
static inline void *weft_pool_handle(const void *object)
{
	return ((const struct weft_pool_header *)object - 1)->slab->handle;
}

#endif
