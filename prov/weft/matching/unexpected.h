/*
 * Messages that wait for a receive; the oldest that matches wins. When a search gets long, they
 * are indexed by the shape of its pattern, until the queue is next empty. The nodes of the first
 * indexes are part of each message, and those of further ones come from a pool.
 */
#ifndef WEFT_UNEXPECTED_H
#define WEFT_UNEXPECTED_H

#include "matching/pattern.h"
#include "util/pool.h"

#define WEFT_INLINE_INDEXES 2

/* A message's place in an index beyond the inline ones. */
struct weft_index_node {
	struct weft_hash_node node;
	struct weft_message *message;
	struct weft_index_node *next; /* the same message's node in the next index */
};

struct weft_message {
	struct weft_list node;
	union {
		struct weft_hash_node indexed[WEFT_INLINE_INDEXES];
		struct {
			struct weft_hash_node node;
			void *context;
		} claim;
	};
	struct weft_index_node *more; /* valid only while there are more than the inline indexes */
	struct weft_peer *
		*sender; /* the identity field of its peer, on which it holds a reference */
	uint64_t tag;
	uint64_t data;
	uint32_t stored; /* bytes */
	uint8_t flags;   /* the envelope's */
	bool offered;    /* the bytes describe an offer */
	bool claimed;
	_Alignas(8) uint8_t bytes[];
};

struct weft_index {
	struct weft_shape shape;
	uint64_t used_at;
	struct weft_hash table;
};

struct weft_unexpected {
	struct weft_list messages;
	size_t index_count;
	uint64_t searches;
	struct weft_index indexes[WEFT_MATCH_SHAPES];
	struct weft_pool nodes;
};

void weft_unexpected_init(struct weft_unexpected *queue);
void weft_unexpected_fini(struct weft_unexpected *queue);
void weft_unexpected_add(struct weft_unexpected *queue, struct weft_message *message);
void weft_unexpected_remove(struct weft_unexpected *queue, struct weft_message *message);
/* Call this after the identity of a stored message's peer has changed. */
void weft_unexpected_reindex(struct weft_unexpected *queue);
struct weft_message *weft_unexpected_search(struct weft_unexpected *queue,
					    const struct weft_pattern *pattern);

static inline struct weft_message *weft_unexpected_find(struct weft_unexpected *queue,
							const struct weft_pattern *pattern)
{
	return weft_list_empty(&queue->messages) ? NULL : weft_unexpected_search(queue, pattern);
}

#endif
