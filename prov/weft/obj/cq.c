#include "obj/cq.h"

#include "util/os.h"

#define WEFT_CQ_FIRST 64

void weft_cq_fini(struct weft_cq *cq)
{
	weft_os_free(cq->ring);
}

bool weft_cq_grow(struct weft_cq *cq)
{
	size_t before = cq->ring ? cq->mask + 1 : 0;
	size_t size = before ? 2 * before : WEFT_CQ_FIRST;
	struct weft_completion *ring = weft_os_alloc(size * sizeof(*ring));

	if (!ring)
		return false;
	for (size_t i = 0; before && i < cq->count; i++)
		ring[i] = cq->ring[(cq->head + i) & cq->mask];
	weft_os_free(cq->ring);
	cq->ring = ring;
	cq->mask = size - 1;
	cq->head = 0;
	cq->room += size - before;
	return true;
}
