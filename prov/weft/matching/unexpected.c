#include "matching/unexpected.h"

/* An index that has gone unused for this many long searches may be rebuilt for another shape. */
#define WEFT_INDEX_IDLE 64
/* An emptied queue keeps this much memory of pooled nodes for the next burst. */
#define WEFT_INDEX_NODES_KEPT ((size_t)256 << 10)

_Static_assert(sizeof(struct weft_message) <= 120, "an unexpected message has a small header");

void weft_unexpected_init(struct weft_unexpected *queue)
{
	*queue = (struct weft_unexpected){ 0 };
	weft_list_init(&queue->messages);
	for (size_t i = 0; i < WEFT_MATCH_SHAPES; i++)
		weft_hash_init(&queue->indexes[i].table);
	weft_pool_init(&queue->nodes, sizeof(struct weft_index_node), NULL);
}

/* Drops all indexes. They only speed up searches, and the next long search builds one again. */
void weft_unexpected_reindex(struct weft_unexpected *queue)
{
	for (size_t i = 0; i < WEFT_MATCH_SHAPES; i++)
		weft_hash_fini(&queue->indexes[i].table);
	weft_pool_fini(&queue->nodes);
	weft_pool_init(&queue->nodes, sizeof(struct weft_index_node), NULL);
	queue->index_count = 0;
}

void weft_unexpected_fini(struct weft_unexpected *queue)
{
	weft_unexpected_reindex(queue);
}

/* Where the message keeps its node for index i, which is not an inline one. */
static struct weft_index_node **weft_message_slot(struct weft_message *message, size_t i)
{
	struct weft_index_node **slot = &message->more;

	for (; i > WEFT_INLINE_INDEXES; i--)
		slot = &(*slot)->next;
	return slot;
}

/*
 * Adds a message to index i. has_node says that the message already has a node for it, from the
 * shape that the index served before. Returns false without memory.
 */
static bool weft_unexpected_index(struct weft_unexpected *queue, size_t i,
				  struct weft_message *message, bool has_node)
{
	struct weft_index *index = &queue->indexes[i];
	uint64_t hash = weft_shape_hash(&index->shape, *message->sender, message->tag);
	struct weft_index_node **slot;

	if (i < WEFT_INLINE_INDEXES) {
		weft_hash_insert(&index->table, &message->indexed[i], hash);
		return true;
	}
	slot = weft_message_slot(message, i);
	if (!has_node)
		*slot = weft_pool_get(&queue->nodes);
	if (!*slot)
		return false;
	(*slot)->message = message;
	weft_hash_insert(&index->table, &(*slot)->node, hash);
	return true;
}

void weft_unexpected_add(struct weft_unexpected *queue, struct weft_message *message)
{
	weft_list_append(&queue->messages, &message->node);
	for (size_t i = 0; i < queue->index_count; i++) {
		if (!weft_unexpected_index(queue, i, message, false))
			weft_unexpected_reindex(queue);
	}
}

void weft_unexpected_remove(struct weft_unexpected *queue, struct weft_message *message)
{
	weft_list_cut(&message->node);
	for (size_t i = 0; i < weft_min(queue->index_count, WEFT_INLINE_INDEXES); i++)
		weft_hash_remove(&queue->indexes[i].table, &message->indexed[i]);
	for (size_t i = WEFT_INLINE_INDEXES; i < queue->index_count; i++) {
		struct weft_index_node *node = message->more;

		message->more = node->next;
		weft_hash_remove(&queue->indexes[i].table, &node->node);
		weft_pool_put(&queue->nodes, node);
	}
	if (!weft_list_empty(&queue->messages))
		return;
	queue->index_count = 0;
	if (weft_unlikely(queue->nodes.bytes > WEFT_INDEX_NODES_KEPT))
		weft_unexpected_reindex(queue);
}

/* The number of an unused index, or of an idle one that it empties; else WEFT_MATCH_SHAPES. */
static size_t weft_unexpected_vacate(struct weft_unexpected *queue)
{
	if (queue->index_count < WEFT_MATCH_SHAPES)
		return queue->index_count++;
	for (size_t i = 0; i < WEFT_MATCH_SHAPES; i++) {
		if (queue->searches - queue->indexes[i].used_at > WEFT_INDEX_IDLE) {
			weft_hash_fini(&queue->indexes[i].table);
			return i;
		}
	}
	return WEFT_MATCH_SHAPES;
}

static size_t weft_unexpected_find_index(const struct weft_unexpected *queue,
					 const struct weft_pattern *pattern)
{
	for (size_t i = 0; i < queue->index_count; i++) {
		if (weft_shape_fits(&queue->indexes[i].shape, pattern))
			return i;
	}
	return WEFT_MATCH_SHAPES;
}

/*
 * Indexes all messages by the pattern's shape. Returns the index's number, or WEFT_MATCH_SHAPES if
 * all indexes are taken or memory is short.
 */
static size_t weft_unexpected_build_index(struct weft_unexpected *queue,
					  const struct weft_pattern *pattern)
{
	bool reused = queue->index_count == WEFT_MATCH_SHAPES;
	size_t i = weft_unexpected_vacate(queue);

	if (i == WEFT_MATCH_SHAPES) {
		queue->searches++;
		return i;
	}
	queue->indexes[i].shape = weft_pattern_shape(pattern);
	weft_list_each (node, &queue->messages) {
		struct weft_message *message = weft_owner(node, struct weft_message, node);

		if (!weft_unexpected_index(queue, i, message, reused)) {
			weft_unexpected_reindex(queue);
			return WEFT_MATCH_SHAPES;
		}
	}
	return i;
}

static bool weft_message_matches(const struct weft_message *message,
				 const struct weft_pattern *pattern)
{
	return weft_pattern_matches(pattern, *message->sender, message->tag);
}

static struct weft_message *weft_unexpected_look_up(struct weft_unexpected *queue, size_t i,
						    const struct weft_pattern *pattern)
{
	struct weft_index *index = &queue->indexes[i];

	index->used_at = ++queue->searches;
	weft_hash_each (node, &index->table,
			weft_shape_hash(&index->shape, pattern->from, pattern->tag)) {
		struct weft_message *message =
			i < WEFT_INLINE_INDEXES
				? weft_owner(node - i, struct weft_message, indexed)
				: weft_owner(node, struct weft_index_node, node)->message;

		if (weft_message_matches(message, pattern))
			return message;
	}
	return NULL;
}

struct weft_message *weft_unexpected_search(struct weft_unexpected *queue,
					    const struct weft_pattern *pattern)
{
	size_t seen = 0, i = weft_unexpected_find_index(queue, pattern);

	if (i < WEFT_MATCH_SHAPES)
		return weft_unexpected_look_up(queue, i, pattern);
	weft_list_each (node, &queue->messages) {
		struct weft_message *message = weft_owner(node, struct weft_message, node);

		if (weft_message_matches(message, pattern))
			return message;
		if (++seen != WEFT_MATCH_SCAN)
			continue;
		i = weft_unexpected_build_index(queue, pattern);
		if (i < WEFT_MATCH_SHAPES)
			return weft_unexpected_look_up(queue, i, pattern);
	}
	return NULL;
}
