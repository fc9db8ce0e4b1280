#include "util/idmap.h"

#include "util/array.h"

void weft_idmap_init(struct weft_idmap *map, unsigned index_bits, unsigned generation_bits)
{
	*map = (struct weft_idmap){
		.index_bits = index_bits,
		.index_mask = (uint32_t)((1ULL << index_bits) - 1),
		.generation_mask = (uint32_t)((1ULL << generation_bits) - 1),
	};
}

void weft_idmap_fini(struct weft_idmap *map)
{
	weft_os_free(map->slots);
}

static bool weft_idmap_grow(struct weft_idmap *map)
{
	size_t before = map->capacity;
	struct weft_idmap_slot *slots;

	if (weft_max(2 * before, 16) > 1ULL << map->index_bits)
		return false;
	slots = weft_array_grow(map->slots, &map->capacity, 0, sizeof(*slots));
	if (!slots)
		return false;
	for (size_t i = before; i < map->capacity; i++)
		slots[i].next_free = (uint32_t)i + 1;
	map->slots = slots;
	map->first_free = (uint32_t)before;
	map->last_free = (uint32_t)(map->capacity - 1);
	return true;
}

uint64_t weft_idmap_add(struct weft_idmap *map, void *object)
{
	struct weft_idmap_slot *slot;
	uint32_t index;

	if (map->used == map->capacity && !weft_idmap_grow(map))
		return 0;
	index = map->first_free;
	slot = &map->slots[index];
	map->first_free = slot->next_free;
	map->used++;
	slot->object = object;
	slot->generation = slot->generation == map->generation_mask ? 1 : slot->generation + 1;
	return (uint64_t)slot->generation << map->index_bits | index;
}

void weft_idmap_remove(struct weft_idmap *map, uint64_t id)
{
	uint32_t index = (uint32_t)weft_idmap_index(map, id);

	map->slots[index].object = NULL;
	if (map->used-- == map->capacity)
		map->first_free = index;
	else
		map->slots[map->last_free].next_free = index;
	map->last_free = index;
}
