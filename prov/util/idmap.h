/*
 * Ids for objects that are named on the wire: an index and a generation, so that a stale or
 * invented id finds nothing. No id is 0. The slot freed longest ago is reused first.
 */
#ifndef WEFT_IDMAP_H
#define WEFT_IDMAP_H

#include <stddef.h>
#include <stdint.h>

struct weft_idmap_slot {
	void *object;
	uint32_t generation;
	uint32_t next_free;
};

struct weft_idmap {
	struct weft_idmap_slot *slots;
	size_t capacity;
	size_t used;
	uint32_t first_free, last_free;
	uint32_t generation_mask;
	unsigned index_bits;
};

/* Each part has at most 32 bits. */
void weft_idmap_init(struct weft_idmap *map, unsigned index_bits, unsigned generation_bits);
void weft_idmap_fini(struct weft_idmap *map);
/* Returns 0 without memory or a free index. */
uint64_t weft_idmap_add(struct weft_idmap *map, void *object);
void weft_idmap_remove(struct weft_idmap *map, uint64_t id);

static inline size_t weft_idmap_index(const struct weft_idmap *map, uint64_t id)
{
	return id & ((1ULL << map->index_bits) - 1);
}

static inline void *weft_idmap_find(const struct weft_idmap *map, uint64_t id)
{
	size_t index = weft_idmap_index(map, id);

	if (index >= map->capacity || map->slots[index].generation != id >> map->index_bits)
		return NULL;
	return map->slots[index].object;
}

#endif
