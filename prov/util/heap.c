#include "util/heap.h"

#include "util/macros.h"
#include "util/os.h"
#include "util/poison.h"

/* A slab holds as many blocks of one class as fit in this size, and at least one. */
#define WEFT_HEAP_SLAB ((size_t)128 << 10)
/* Idle slabs beyond this are unmapped at once, which also bounds the time that a trim takes. */
#define WEFT_HEAP_IDLE_MAX ((size_t)32 << 20)
#define WEFT_HEAP_WORTH_TRIMMING ((size_t)1 << 20)
/* Each block follows a pointer to its slab. */
#define WEFT_HEAP_OVERHEAD sizeof(struct weft_heap_slab *)
/*
 * The offset of a slab's first block. Blocks are a multiple of 16 bytes apart, so all are aligned
 * as by malloc.
 */
#define WEFT_HEAP_START ((size_t)64)

struct weft_heap_slab {
	struct weft_heap_slab *next, **link; /* link points to what points to this slab */
	void **free;                         /* freed blocks, linked by their first word */
	size_t bytes;
	unsigned capacity; /* blocks */
	unsigned used;
};

_Static_assert(sizeof(struct weft_heap_slab) + WEFT_HEAP_OVERHEAD <= WEFT_HEAP_START,
	       "a slab's head precedes its blocks");

/*
 * Returns the size class, and in *cost the bytes that a block of it takes. Classes are 16 bytes
 * apart up to 512; above that there are 16 for each doubling.
 */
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

static void weft_heap_link(struct weft_heap_slab **list, struct weft_heap_slab *slab)
{
	slab->next = *list;
	slab->link = list;
	if (slab->next)
		slab->next->link = &slab->next;
	*list = slab;
}

static void weft_heap_unlink(struct weft_heap_slab *slab)
{
	*slab->link = slab->next;
	if (slab->next)
		slab->next->link = slab->link;
}

static struct weft_heap_slab *weft_heap_map(size_t cost)
{
	size_t count = weft_max((WEFT_HEAP_SLAB - WEFT_HEAP_START) / cost, 1);
	size_t bytes = weft_whole_pages(WEFT_HEAP_START + count * cost);
	struct weft_heap_slab *slab = weft_os_map(bytes);

	if (!slab)
		return NULL;
	*slab = (struct weft_heap_slab){ .bytes = bytes, .capacity = (unsigned)count };
	weft_poison(slab + 1, bytes - sizeof(*slab));
	return slab;
}

static void weft_heap_unmap(struct weft_heap_slab *slab)
{
	weft_unpoison(slab, slab->bytes);
	weft_os_unmap(slab, slab->bytes);
}

static void weft_heap_discard(struct weft_heap *heap, struct weft_heap_slab *slab,
			      struct weft_garbage **garbage)
{
	weft_heap_unlink(slab);
	heap->idle -= slab->bytes;
	weft_unpoison(slab, slab->bytes);
	weft_garbage_add(garbage, slab, slab->bytes, NULL, NULL);
}

/*
 * Reuses a freed block if there is one. Otherwise the blocks in use are the slab's first ones, so
 * the next is at index used, and later pages stay untouched.
 */
static void *weft_heap_take(struct weft_heap_slab *slab, size_t cost)
{
	void **block = slab->free ? slab->free
				  : (void *)((char *)slab + WEFT_HEAP_START + slab->used * cost);

	weft_unpoison(block - 1, cost);
	if (slab->free)
		slab->free = *block;
	block[-1] = slab;
	slab->used++;
	return block;
}

void *weft_heap_get(struct weft_heap *heap, size_t size)
{
	size_t cost, bin = weft_heap_class(size, &cost);
	struct weft_heap_slab *slab = bin < WEFT_HEAP_CLASSES ? heap->slabs[bin] : NULL;

	if (weft_unlikely(!slab)) {
		slab = weft_heap_map(cost);
		if (!slab)
			return NULL;
		if (slab->capacity > 1)
			weft_heap_link(&heap->slabs[bin], slab);
		return weft_heap_take(slab, cost);
	}
	if (!slab->used)
		heap->idle -= slab->bytes;
	if (slab->used + 1 == slab->capacity)
		weft_heap_unlink(slab);
	return weft_heap_take(slab, cost);
}

void weft_heap_put(struct weft_heap *heap, void *block, size_t size)
{
	size_t cost, bin = weft_heap_class(size, &cost);
	struct weft_heap_slab *slab = ((void **)block)[-1];

	if (weft_unlikely(bin >= WEFT_HEAP_CLASSES)) {
		weft_heap_unmap(slab);
		return;
	}
	*(void **)block = slab->free;
	slab->free = block;
	weft_poison((void **)block - 1, cost);
	if (slab->used-- == slab->capacity)
		weft_heap_link(&heap->slabs[bin], slab);
	if (slab->used)
		return;
	if (weft_likely(heap->idle + slab->bytes <= WEFT_HEAP_IDLE_MAX)) {
		heap->idle += slab->bytes;
		return;
	}
	weft_heap_unlink(slab);
	weft_heap_unmap(slab);
}

static void weft_heap_discard_idle(struct weft_heap *heap, struct weft_garbage **garbage)
{
	for (size_t bin = 0; bin < WEFT_HEAP_CLASSES; bin++) {
		for (struct weft_heap_slab *slab = heap->slabs[bin], *next; slab; slab = next) {
			next = slab->next;
			if (!slab->used)
				weft_heap_discard(heap, slab, garbage);
		}
	}
}

void weft_heap_trim(struct weft_heap *heap, bool all, struct weft_garbage **garbage)
{
	if (all || heap->idle > WEFT_HEAP_WORTH_TRIMMING)
		weft_heap_discard_idle(heap, garbage);
}

void weft_heap_fini(struct weft_heap *heap)
{
	struct weft_garbage *garbage = NULL;

	weft_heap_discard_idle(heap, &garbage);
	weft_garbage_free(garbage);
}
