/*
 * Messages that wait for a receive; the oldest that matches wins. When a search gets long, they are
 * indexed by the shape of its pattern, until the queue is next empty. The nodes of the first
 * indexes are part of each message, and those of further ones come from a pool. The worker's lock
 * must be held.
 */
#ifndef WEFT_UNEXPECTED_H
#define WEFT_UNEXPECTED_H

#include "matching/pattern.h"
#include "util/pool.h"

#define WEFT_INLINE_INDEXES 2
/* All the room that a message's header has for the time of its arrival. */
#define WEFT_ARRIVED_BITS 22

/* A message's place in an index beyond the inline ones. */
struct weft_index_node {
	struct weft_hash_node node; /* in the index's table */
	struct weft_message *message;
	struct weft_index_node *next; /* the same message's node in the next index */
};

/* An unexpected message. */
struct weft_message {
	struct weft_list node; /* in weft_unexpected.messages, or in weft_matcher.claimed */
	union {
		/* Until it is claimed: its nodes in the inline indexes. */
		struct weft_hash_node indexed[WEFT_INLINE_INDEXES];
		struct {
			struct weft_hash_node node; /* in weft_matcher.claims */
			void *context;              /* of the FI_PEEK that claimed it */
		} claim;
	};
	/* Its nodes in further indexes; valid only while there are more than the inline ones. */
	struct weft_index_node *more;
	/*
	 * Points to the identity field of the peer that it came from, and so follows that peer if
	 * it becomes an alias. The message holds a reference on the peer.
	 */
	struct weft_peer **sender;
	uint64_t tag;
	uint64_t data;                        /* remote CQ data */
	uint32_t stored;                      /* the size of bytes */
	uint8_t flags;                        /* the envelope's enum weft_frame_flags */
	bool offered : 1;                     /* bytes holds a rendezvous offer, not the payload */
	bool claimed : 1;                     /* set aside by FI_CLAIM */
	unsigned arrived : WEFT_ARRIVED_BITS; /* when; see weft_store_age */
	_Alignas(8) uint8_t bytes[];
};

/* All messages of the queue, hashed for patterns of one shape. */
struct weft_index {
	struct weft_shape shape;
	uint64_t used_at; /* weft_unexpected.searches at its latest use */
	struct weft_hash table;
};

struct weft_unexpected {
	struct weft_list messages; /* oldest first */
	size_t index_count;        /* entries of indexes in use */
	uint64_t searches;         /* counts long searches, to find indexes that are idle */
	struct weft_index indexes[WEFT_MATCH_SHAPES];
	struct weft_pool nodes; /* of struct weft_index_node */
};

void weft_unexpected_init(struct weft_unexpected *queue);
void weft_unexpected_fini(struct weft_unexpected *queue);
void weft_unexpected_add(struct weft_unexpected *queue, struct weft_message *message);
void weft_unexpected_remove(struct weft_unexpected *queue, struct weft_message *message);
/* Call this after the identity of a stored message's peer has changed. */
void weft_unexpected_reindex(struct weft_unexpected *queue);
/* The slow path of weft_unexpected_find. */
struct weft_message *weft_unexpected_search(struct weft_unexpected *queue,
					    const struct weft_pattern *pattern);

/* The oldest message that matches, or NULL. It stays in the queue. */
static inline struct weft_message *weft_unexpected_find(struct weft_unexpected *queue,
							const struct weft_pattern *pattern)
{
	return weft_list_empty(&queue->messages) ? NULL : weft_unexpected_search(queue, pattern);
}

#endif
