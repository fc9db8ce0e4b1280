/*
 * Ids for objects that are named on the wire: an index and a generation, so that a stale or
 * invented id finds nothing. No id is 0. The slot freed longest ago is reused first. The owner
 * provides the locking.
 */
#ifndef WEFT_IDMAP_H
#define WEFT_IDMAP_H

#include <stddef.h>
#include <stdint.h>

struct weft_idmap_slot {
	void *object;        /* NULL while the slot is free */
	uint32_t generation; /* of the latest id for this slot; 0 if it was never used */
	uint32_t next_free;  /* while the slot is free: the index of the next free slot */
};

struct weft_idmap {
	struct weft_idmap_slot *slots;
	size_t capacity;                /* slots allocated */
	size_t used;                    /* slots that hold an object */
	uint32_t first_free, last_free; /* ends of the queue of free slots, unless all are used */
	uint32_t generation_mask;       /* the highest generation, which is followed by 1 */
	uint32_t index_mask;            /* the lowest index_bits bits */
	unsigned index_bits;            /* an id is generation << index_bits | index */
};

/* index_bits and generation_bits are each at most 32. */
void weft_idmap_init(struct weft_idmap *map, unsigned index_bits, unsigned generation_bits);
void weft_idmap_fini(struct weft_idmap *map);
/* Returns the object's new id, or 0 without memory or a free index. */
uint64_t weft_idmap_add(struct weft_idmap *map, void *object);
void weft_idmap_remove(struct weft_idmap *map, uint64_t id);

static inline size_t weft_idmap_index(const struct weft_idmap *map, uint64_t id)
{
	return id & map->index_mask;
}

/* The object at an index, of whatever generation; or NULL. */
static inline void *weft_idmap_at(const struct weft_idmap *map, size_t index)
{
	return index < map->capacity ? map->slots[index].object : NULL;
}

static inline void *weft_idmap_find(const struct weft_idmap *map, uint64_t id)
{
	size_t index = weft_idmap_index(map, id);

	if (index >= map->capacity || map->slots[index].generation != id >> map->index_bits)
		return NULL;
	return map->slots[index].object;
}

#endif
