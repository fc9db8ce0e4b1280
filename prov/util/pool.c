#include "util/pool.h"

#include <errno.h>

#include "util/os.h"

#define WEFT_LINE ((size_t)64)
#define WEFT_SLAB_MIN ((size_t)16 << 10)
#define WEFT_SLAB_MAX ((size_t)2 << 20)
/* Puts every object, not its header, at the start of a cache line. */
#define WEFT_SLAB_START (2 * WEFT_LINE - sizeof(struct weft_pool_header))

_Static_assert(sizeof(struct weft_slab) <= WEFT_SLAB_START, "a slab's head precedes its objects");

static size_t weft_round_up(size_t size, size_t unit)
{
	return (size + unit - 1) / unit * unit;
}

void weft_pool_init(struct weft_pool *pool, size_t size, const struct weft_pool_hooks *hooks)
{
	*pool = (struct weft_pool){
		.size = size,
		.slab_max = WEFT_SLAB_MAX,
		.stride = weft_round_up(size + sizeof(struct weft_pool_header), WEFT_LINE),
	};
	if (hooks)
		pool->hooks = *hooks;
	if (pool->hooks.slab_max)
		pool->slab_max = weft_min(pool->slab_max, pool->hooks.slab_max);
}

static void weft_slab_discard(struct weft_pool *pool, struct weft_slab *slab,
			      struct weft_garbage **garbage)
{
	pool->bytes -= slab->bytes;
	weft_unpoison(slab, slab->bytes);
	weft_garbage_add(garbage, slab, slab->bytes, slab->handle ? pool->hooks.detach : NULL,
			 slab->handle);
}

static int weft_slab_open(struct weft_pool *pool, size_t wanted)
{
	size_t count = weft_max(wanted / pool->stride, 1);
	size_t bytes = weft_whole_pages(WEFT_SLAB_START + count * pool->stride);
	struct weft_slab *slab = weft_os_map(bytes);
	int ret = 0;

	if (!slab)
		return -ENOMEM;
	*slab = (struct weft_slab){ .next = pool->slabs, .bytes = bytes };
	if (pool->hooks.attach) {
		/* After a fork, older kernels would leave a device with the child's pages. */
		weft_os_keep_from_children(slab, bytes);
		ret = pool->hooks.attach(pool->hooks.owner, slab, bytes, &slab->handle);
	}
	if (ret) {
		weft_os_unmap(slab, bytes);
		return ret;
	}
	pool->slabs = slab;
	pool->bytes += bytes;
	return 0;
}

size_t weft_pool_fini(struct weft_pool *pool)
{
	struct weft_garbage *garbage = NULL;

	while (pool->slabs) {
		struct weft_slab *slab = pool->slabs;

		pool->slabs = slab->next;
		weft_slab_discard(pool, slab, &garbage);
	}
	weft_garbage_free(garbage);
	pool->free = NULL;
	return pool->used;
}

bool weft_pool_carve(struct weft_pool *pool)
{
	struct weft_slab *slab = pool->slabs;
	struct weft_pool_header *header;

	if (!slab || WEFT_SLAB_START + (slab->carved + 1) * pool->stride > slab->bytes) {
		size_t wanted = weft_min(weft_max(pool->bytes, WEFT_SLAB_MIN), pool->slab_max);

		pool->error = weft_slab_open(pool, wanted);
		/* Near a limit on locked memory, a small slab may still fit. */
		if (pool->error && wanted > weft_max(WEFT_SLAB_MIN, 2 * pool->stride))
			pool->error = weft_slab_open(pool, WEFT_SLAB_MIN);
		if (pool->error)
			return false;
		slab = pool->slabs;
	}
	header = (void *)((char *)slab + WEFT_SLAB_START + slab->carved++ * pool->stride);
	*header = (struct weft_pool_header){ .next = pool->free, .slab = slab };
	pool->free = header;
	return true;
}

/* Chooses slabs to free, newest first, while keep bytes remain. Only those keep idle above 0. */
static void weft_pool_choose_idle(struct weft_pool *pool, size_t keep)
{
	size_t bytes = pool->bytes;

	for (struct weft_slab *slab = pool->slabs; slab; slab = slab->next)
		slab->idle = 0;
	for (struct weft_pool_header *header = pool->free; header; header = header->next)
		header->slab->idle++;
	for (struct weft_slab *slab = pool->slabs; slab; slab = slab->next) {
		if (slab->idle == slab->carved && bytes - slab->bytes >= keep)
			bytes -= slab->bytes;
		else
			slab->idle = 0;
	}
}

/* Always enough for one more object, so that an acknowledgement finds a buffer. */
static size_t weft_pool_needs(const struct weft_pool *pool)
{
	return weft_max((pool->peak + 1) * pool->stride, WEFT_SLAB_MIN);
}

bool weft_pool_find_surplus(struct weft_pool *pool)
{
	size_t keep = weft_pool_needs(pool), bytes = pool->bytes;
	struct weft_pool_header *surplus = NULL, **slot = &pool->free;

	/* Headers and unused ends take some of each slab, so an eighth more is kept. */
	for (struct weft_slab *slab = pool->slabs; slab; slab = slab->next) {
		slab->surplus = pool->bytes >= 2 * keep && bytes - slab->bytes >= keep + keep / 8;
		bytes -= slab->surplus ? slab->bytes : 0;
	}
	if (bytes == pool->bytes)
		return false;
	for (struct weft_pool_header *header; (header = *slot);) {
		if (header->slab->surplus) {
			*slot = header->next;
			header->next = surplus;
			surplus = header;
		} else {
			slot = &header->next;
		}
	}
	*slot = surplus;
	return true;
}

bool weft_pool_trim(struct weft_pool *pool, struct weft_garbage **garbage)
{
	size_t keep = weft_pool_needs(pool);
	bool falling = pool->peak > pool->used;

	pool->peak = pool->used;
	if (pool->bytes < 2 * keep)
		return falling;
	weft_pool_choose_idle(pool, keep);
	for (struct weft_pool_header **slot = &pool->free; *slot;) {
		if ((*slot)->slab->idle)
			*slot = (*slot)->next;
		else
			slot = &(*slot)->next;
	}
	for (struct weft_slab **slot = &pool->slabs, *slab; (slab = *slot);) {
		if (slab->idle) {
			*slot = slab->next;
			weft_slab_discard(pool, slab, garbage);
		} else {
			slot = &slab->next;
		}
	}
	return falling;
}

size_t weft_pools_fini(struct weft_pool *pools, size_t count)
{
	size_t lost = 0;

	for (size_t i = 0; i < count; i++)
		lost += weft_pool_fini(&pools[i]);
	return lost;
}

bool weft_pools_trim(struct weft_pool *pools, size_t count, struct weft_garbage **garbage)
{
	bool again = false;

	for (size_t i = 0; i < count; i++)
		again |= weft_pool_trim(&pools[i], garbage);
	return again;
}
