#include "transport/stage.h"

#include <stdint.h>

struct weft_stage {
	struct weft_pool *pool;
	uint8_t bytes[];
};

void weft_stages_init(struct weft_stages *stages, const struct weft_pool_hooks *hooks)
{
	const size_t sizes[WEFT_STAGE_CLASSES] = { 256, 4096, WEFT_STAGE_MAX };

	for (size_t i = 0; i < WEFT_STAGE_CLASSES; i++)
		weft_pool_init(&stages->classes[i], sizeof(struct weft_stage) + sizes[i], hooks);
}

size_t weft_stages_fini(struct weft_stages *stages)
{
	return weft_pools_fini(stages->classes, WEFT_STAGE_CLASSES);
}

bool weft_stages_trim(struct weft_stages *stages, struct weft_garbage **garbage)
{
	return weft_pools_trim(stages->classes, WEFT_STAGE_CLASSES, garbage);
}

void *weft_stage_get(struct weft_stages *stages, size_t size)
{
	struct weft_pool *pool = stages->classes;
	struct weft_stage *stage;

	while (pool->size < sizeof(*stage) + size)
		pool++;
	stage = weft_pool_get(pool);
	if (!stage)
		return NULL;
	stage->pool = pool;
	return stage->bytes;
}

void weft_stage_put(void *bytes)
{
	struct weft_stage *stage = weft_owner(bytes, struct weft_stage, bytes);

	weft_pool_put(stage->pool, stage);
}

void *weft_stage_mr(const void *bytes)
{
	return weft_pool_handle(weft_owner(bytes, struct weft_stage, bytes));
}
