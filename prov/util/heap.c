#include "util/heap.h"

#include "util/macros.h"
#include "util/os.h"
#include "util/poison.h"

#define WEFT_HEAP_CACHED ((size_t)4 << 20)
#define WEFT_HEAP_WORTH_TRIMMING ((size_t)8 << 20)
/* What malloc puts before a block. */
#define WEFT_HEAP_OVERHEAD sizeof(size_t)

/* Classes are 16 bytes apart up to 512, then 16 to each doubling. */
static size_t weft_heap_class(size_t size, size_t *cost)
{
	size_t last = size + WEFT_HEAP_OVERHEAD - 1;
	unsigned shift = 63 - 4 - (unsigned)__builtin_clzll(last | 256);

	*cost = ((last >> shift) + 1) << shift;
	return (size_t)(shift - 4) * 16 + (last >> shift);
}

size_t weft_heap_cost(size_t size)
{
	size_t cost;

	weft_heap_class(size, &cost);
	return cost;
}

void *weft_heap_get(struct weft_heap *heap, size_t size)
{
	size_t cost, bin = weft_heap_class(size, &cost);
	void **block = bin < WEFT_HEAP_CLASSES ? heap->cache[bin] : NULL;

	if (!block)
		return weft_os_alloc(cost - WEFT_HEAP_OVERHEAD);
	weft_unpoison(block, cost - WEFT_HEAP_OVERHEAD);
	heap->cache[bin] = *block;
	heap->cached -= cost;
	return block;
}

void weft_heap_put(struct weft_heap *heap, void *block, size_t size)
{
	size_t cost, bin = weft_heap_class(size, &cost);

	if (bin >= WEFT_HEAP_CLASSES || heap->cached + cost > WEFT_HEAP_CACHED) {
		heap->released += cost;
		weft_os_free(block);
		return;
	}
	*(void **)block = heap->cache[bin];
	heap->cache[bin] = block;
	heap->cached += cost;
	/* The link stays readable, or the leak checker would lose the list. */
	weft_poison((void **)block + 1, cost - WEFT_HEAP_OVERHEAD - sizeof(void *));
}

void weft_heap_trim(struct weft_heap *heap)
{
	if (heap->released < WEFT_HEAP_WORTH_TRIMMING)
		return;
	/* Cached blocks lie scattered, and would hold their pages. */
	weft_heap_fini(heap);
	weft_os_trim();
}

void weft_heap_fini(struct weft_heap *heap)
{
	for (size_t bin = 0; bin < WEFT_HEAP_CLASSES; bin++) {
		while (heap->cache[bin]) {
			void **block = heap->cache[bin];

			heap->cache[bin] = *block;
			weft_os_free(block);
		}
	}
	heap->cached = 0;
	heap->released = 0;
}
