#include "storage/cq_ring.h"

#include "util/array.h"

#define WEFT_CQ_FIRST 64
/* A ring of up to this many entries stays, so that a deep window does not resize it each time. */
#define WEFT_CQ_KEPT 32768

static size_t weft_cq_size(const struct weft_cq *cq)
{
	return cq->ring ? (size_t)(cq->end - cq->ring) : 0;
}

void weft_cq_fini(struct weft_cq *cq)
{
	weft_bulk_free(cq->ring, weft_cq_size(cq) * sizeof(*cq->ring));
}

static bool weft_cq_resize(struct weft_cq *cq, size_t size)
{
	size_t before = weft_cq_size(cq);
	struct weft_completion *ring = weft_bulk_alloc(size * sizeof(*ring));

	if (!ring)
		return false;
	for (size_t i = 0; before && i < cq->count; i++, cq->head = weft_cq_next(cq, cq->head))
		ring[i] = *cq->head;
	weft_cq_fini(cq);
	cq->head = cq->ring = ring;
	cq->end = ring + size;
	cq->tail = ring + cq->count;
	cq->room += size - before;
	cq->most_room = size > WEFT_CQ_KEPT ? size - size / 8 : size;
	return true;
}

bool weft_cq_grow(struct weft_cq *cq)
{
	return weft_cq_resize(cq, cq->ring ? 2 * weft_cq_size(cq) : WEFT_CQ_FIRST);
}

void weft_cq_shrink(struct weft_cq *cq)
{
	size_t size = weft_cq_size(cq), needed = size - cq->room;

	while (size > WEFT_CQ_KEPT && size >= 4 * needed)
		size /= 2;
	weft_cq_resize(cq, size);
}
