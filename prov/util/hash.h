/*
 * An intrusive hash table that keeps the nodes of one 64-bit hash in the order of insertion, so
 * that thousands with one key do not slow the search for another. Callers compare the keys.
 * Insertion cannot fail: without memory the table only stops growing. The owner provides the
 * locking.
 */
#ifndef WEFT_HASH_H
#define WEFT_HASH_H

#include <stdint.h>

#include "util/list.h"

struct weft_hash_node {
	uint64_t hash;
	/*
	 * In the oldest node of a hash: the oldest node of the bucket's next hash, or NULL. In any
	 * other node: the node itself.
	 */
	struct weft_hash_node *chain;
	struct weft_list ring; /* links all nodes with this hash, in the order of insertion */
};

struct weft_hash {
	struct weft_hash_node **buckets;
	size_t mask;                        /* the number of buckets, a power of two, less 1 */
	size_t distinct;                    /* how many different hashes the table holds */
	struct weft_hash_node *only_bucket; /* serves as buckets until the table first grows */
};

/* Visits the nodes with a hash, oldest first. */
#define weft_hash_each(node, table, value)                                       \
	for (struct weft_hash_node *node##_first = weft_hash_find(table, value), \
				   *node = node##_first;                         \
	     node; (node) = weft_hash_next(node, node##_first))

static inline uint64_t weft_hash_mix(uint64_t a, uint64_t b)
{
	uint64_t x = (a ^ a >> 32) * 0x9e3779b97f4a7c15ULL + b;

	x = (x ^ x >> 32) * 0xd6e8feb86659fd93ULL;
	return x ^ x >> 32;
}

/* The oldest node with this hash, or NULL. */
static inline struct weft_hash_node *weft_hash_find(const struct weft_hash *table, uint64_t hash)
{
	struct weft_hash_node *node = table->buckets[hash & table->mask];

	while (node && node->hash != hash)
		node = node->chain;
	return node;
}

/* The next younger node with node's hash, or NULL. first is the oldest. */
static inline struct weft_hash_node *weft_hash_next(const struct weft_hash_node *node,
						    const struct weft_hash_node *first)
{
	struct weft_hash_node *next = weft_owner(node->ring.next, struct weft_hash_node, ring);

	return next == first ? NULL : next;
}

void weft_hash_init(struct weft_hash *table);
/* Forgets any nodes, and leaves the table empty and usable. */
void weft_hash_fini(struct weft_hash *table);
void weft_hash_insert(struct weft_hash *table, struct weft_hash_node *node, uint64_t hash);
void weft_hash_remove(struct weft_hash *table, struct weft_hash_node *node);

#endif
