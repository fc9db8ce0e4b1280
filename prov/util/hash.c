#include "util/hash.h"

#include "util/array.h"

#define WEFT_HASH_FIRST 16
/* A table with up to this many buckets never shrinks, so that the next burst need not grow it. */
#define WEFT_HASH_KEPT 65536

void weft_hash_init(struct weft_hash *table)
{
	*table = (struct weft_hash){ .buckets = &table->only_bucket };
}

static void weft_hash_free_buckets(struct weft_hash *table)
{
	if (table->mask)
		weft_bulk_free(table->buckets, (table->mask + 1) * sizeof(void *));
}

void weft_hash_fini(struct weft_hash *table)
{
	weft_hash_free_buckets(table);
	weft_hash_init(table);
}

static void weft_hash_resize(struct weft_hash *table, size_t count)
{
	struct weft_hash_node **buckets = weft_bulk_alloc(count * sizeof(void *));

	if (!buckets)
		return;
	memset(buckets, 0, count * sizeof(void *));
	for (size_t i = 0; i <= table->mask; i++) {
		for (struct weft_hash_node *node = table->buckets[i], *next; node; node = next) {
			next = node->chain;
			node->chain = buckets[node->hash & (count - 1)];
			buckets[node->hash & (count - 1)] = node;
		}
	}
	weft_hash_free_buckets(table);
	table->buckets = buckets;
	table->mask = count - 1;
}

void weft_hash_insert(struct weft_hash *table, struct weft_hash_node *node, uint64_t hash)
{
	struct weft_hash_node *oldest = weft_hash_find(table, hash);

	node->hash = hash;
	if (oldest) {
		node->chain = node;
		weft_list_append(&oldest->ring, &node->ring);
		return;
	}
	if (weft_unlikely(table->distinct++ > table->mask))
		weft_hash_resize(table, table->mask ? 2 * (table->mask + 1) : WEFT_HASH_FIRST);
	weft_list_init(&node->ring);
	node->chain = table->buckets[hash & table->mask];
	table->buckets[hash & table->mask] = node;
}

void weft_hash_remove(struct weft_hash *table, struct weft_hash_node *node)
{
	struct weft_hash_node *heir = weft_hash_next(node, node);
	struct weft_hash_node **slot = &table->buckets[node->hash & table->mask];

	weft_list_cut(&node->ring);
	if (node->chain == node)
		return;
	while (*slot != node)
		slot = &(*slot)->chain;
	if (heir) {
		heir->chain = node->chain;
		*slot = heir;
		return;
	}
	*slot = node->chain;
	if (weft_unlikely(--table->distinct < table->mask / 16 && table->mask >= WEFT_HASH_KEPT))
		weft_hash_resize(table, (table->mask + 1) / 8);
}
