/*
 * Stages: registered buffers through which a device moves short reads and writes, since copying
 * those costs less than registering the application's memory. The worker's lock must be held.
 */
#ifndef WEFT_STAGE_H
#define WEFT_STAGE_H

#include "config/limits.h"
#include "util/pool.h"

/* Every inject fits, so none needs the application's memory after its call. */
#define WEFT_STAGE_MAX WEFT_INJECT_SIZE
#define WEFT_STAGE_CLASSES 3

struct weft_stages {
	struct weft_pool classes[WEFT_STAGE_CLASSES]; /* by rising size */
};

/* hooks register each slab, and may be NULL. */
void weft_stages_init(struct weft_stages *stages, const struct weft_pool_hooks *hooks);
/* Returns the number of stages that were never put back. */
size_t weft_stages_fini(struct weft_stages *stages);
/* As weft_pool_trim. */
bool weft_stages_trim(struct weft_stages *stages, struct weft_garbage **garbage);

/* Returns room for size bytes, at most WEFT_STAGE_MAX; or NULL without memory. */
void *weft_stage_get(struct weft_stages *stages, size_t size);
void weft_stage_put(void *bytes);
/* The transport's registration of a stage. */
void *weft_stage_mr(const void *bytes);

#endif
