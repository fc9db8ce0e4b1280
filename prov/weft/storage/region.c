#include "storage/region.h"

struct weft_region *weft_region_find(const struct weft_hash *regions, uint64_t key)
{
	weft_hash_each (node, regions, weft_hash_mix(0, key)) {
		struct weft_region *region = weft_owner(node, struct weft_region, node);

		if (region->key == key)
			return region;
	}
	return NULL;
}

void weft_region_add(struct weft_hash *regions, struct weft_region *region)
{
	weft_hash_insert(regions, &region->node, weft_hash_mix(0, region->key));
}

static enum fi_weft_cause weft_region_resolve(const struct weft_region *region,
					      const struct weft_range *range, uint64_t access,
					      struct iovec *iov)
{
	uint64_t offset;

	if (!region)
		return FI_WEFT_BAD_KEY;
	if ((region->access & access) != access)
		return FI_WEFT_BAD_ACCESS;
	offset = range->addr - region->origin;
	if (range->addr < region->origin || offset > region->memory.iov_len ||
	    range->size > region->memory.iov_len - offset)
		return FI_WEFT_BAD_RANGE;
	/* Integer arithmetic, because a region for the whole address space starts at NULL. */
	iov->iov_base = (void *)((uintptr_t)region->memory.iov_base + offset);
	iov->iov_len = range->size;
	return FI_WEFT_OK;
}

enum fi_weft_cause weft_regions_resolve(const struct weft_hash *regions,
					const struct weft_range *ranges, size_t count,
					uint64_t access, struct weft_resolved *memory)
{
	enum fi_weft_cause cause = FI_WEFT_OK;

	for (size_t i = 0; i < count && !cause; i++) {
		memory->desc[i] = weft_region_find(regions, ranges[i].key);
		cause = weft_region_resolve(memory->desc[i], &ranges[i], access, &memory->iov[i]);
	}
	return cause;
}

void weft_regions_count_write(const struct weft_hash *regions, const struct weft_range *ranges,
			      size_t count)
{
	struct weft_counter *counters[WEFT_IOV_LIMIT];

	for (size_t i = 0; i < count; i++) {
		struct weft_region *region = weft_region_find(regions, ranges[i].key);
		size_t first = 0;

		counters[i] = region ? region->counter : NULL;
		while (counters[first] != counters[i])
			first++;
		if (first == i)
			weft_counter_count(counters[i], true);
	}
}
