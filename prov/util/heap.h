/*
 * Blocks of any size, cut from slabs of private pages. Steady traffic allocates nothing, and the
 * memory of a burst goes back to the system without a call to the application's allocator. Sizes
 * round up by at most a sixteenth. The owner provides the locking.
 */
#ifndef WEFT_HEAP_H
#define WEFT_HEAP_H

#include <stdbool.h>
#include <stddef.h>

#include "util/garbage.h"

#define WEFT_HEAP_CLASSES 256

struct weft_heap_slab;

struct weft_heap {
	/* For each size class, the slabs that have a free block. */
	struct weft_heap_slab *slabs[WEFT_HEAP_CLASSES];
	size_t idle; /* bytes of the slabs in which no block is in use */
};

/* The memory that a block of this size takes. */
size_t weft_heap_cost(size_t size);

/* A zeroed heap is empty. get returns NULL without memory; put needs the size given to get. */
void *weft_heap_get(struct weft_heap *heap, size_t size);
void weft_heap_put(struct weft_heap *heap, void *block, size_t size);
/* Moves the slabs that have no block in use to garbage, if they exceed 1 MiB or all is set. */
void weft_heap_trim(struct weft_heap *heap, bool all, struct weft_garbage **garbage);
/* Every block must have been put back. */
void weft_heap_fini(struct weft_heap *heap);

#endif
