/*
 * Blocks of any size, from the system's allocator through a bounded cache, so that steady traffic
 * allocates nothing and a flood's memory is given back. Sizes round up by at most a sixteenth.
 */
#ifndef WEFT_HEAP_H
#define WEFT_HEAP_H

#include <stddef.h>

#define WEFT_HEAP_CLASSES 256

struct weft_heap {
	void *cache[WEFT_HEAP_CLASSES];
	size_t cached;   /* bytes */
	size_t released; /* bytes freed since the last trim */
};

/* The memory that a block of this size takes. */
size_t weft_heap_cost(size_t size);

/* A zeroed struct weft_heap is empty. put needs the size given to get. */
void *weft_heap_get(struct weft_heap *heap, size_t size);
void weft_heap_put(struct weft_heap *heap, void *block, size_t size);
void weft_heap_trim(struct weft_heap *heap);
void weft_heap_fini(struct weft_heap *heap);

#endif
