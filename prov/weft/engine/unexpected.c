#include "engine/unexpected.h"

/* An index that this many long searches have not used gives way to another shape. */
#define WEFT_INDEX_IDLE 64

_Static_assert(sizeof(struct weft_message) <= 144, "an unexpected message has a small header");

void weft_unexpected_init(struct weft_unexpected *queue)
{
	*queue = (struct weft_unexpected){ 0 };
	weft_list_init(&queue->messages);
	for (size_t i = 0; i < WEFT_UNEXPECTED_INDEXES; i++)
		weft_hash_init(&queue->indexes[i].table);
}

void weft_unexpected_fini(struct weft_unexpected *queue)
{
	for (size_t i = 0; i < WEFT_UNEXPECTED_INDEXES; i++)
		weft_hash_fini(&queue->indexes[i].table);
}

static void weft_unexpected_index(struct weft_unexpected *queue, size_t i,
				  struct weft_message *message)
{
	struct weft_index *index = &queue->indexes[i];

	weft_hash_insert(&index->table, &message->indexed[i],
			 weft_shape_hash(&index->shape, message->peer->identity, message->tag));
}

void weft_unexpected_add(struct weft_unexpected *queue, struct weft_message *message)
{
	weft_list_append(&queue->messages, &message->node);
	for (size_t i = 0; i < queue->index_count; i++)
		weft_unexpected_index(queue, i, message);
}

void weft_unexpected_remove(struct weft_unexpected *queue, struct weft_message *message)
{
	weft_list_cut(&message->node);
	for (size_t i = 0; i < queue->index_count; i++)
		weft_hash_remove(&queue->indexes[i].table, &message->indexed[i]);
	if (weft_list_empty(&queue->messages))
		queue->index_count = 0;
}

static size_t weft_unexpected_vacate(struct weft_unexpected *queue)
{
	if (queue->index_count < WEFT_UNEXPECTED_INDEXES)
		return queue->index_count++;
	for (size_t i = 0; i < WEFT_UNEXPECTED_INDEXES; i++) {
		if (queue->searches - queue->indexes[i].used_at > WEFT_INDEX_IDLE) {
			weft_hash_fini(&queue->indexes[i].table);
			return i;
		}
	}
	return WEFT_UNEXPECTED_INDEXES;
}

static size_t weft_unexpected_find_index(const struct weft_unexpected *queue,
					 const struct weft_pattern *pattern)
{
	for (size_t i = 0; i < queue->index_count; i++) {
		if (weft_shape_fits(&queue->indexes[i].shape, pattern))
			return i;
	}
	return WEFT_UNEXPECTED_INDEXES;
}

/* Returns WEFT_UNEXPECTED_INDEXES if all are taken. */
static size_t weft_unexpected_build_index(struct weft_unexpected *queue,
					  const struct weft_pattern *pattern)
{
	size_t i = weft_unexpected_vacate(queue);

	if (i == WEFT_UNEXPECTED_INDEXES) {
		queue->searches++;
		return i;
	}
	queue->indexes[i].shape = weft_pattern_shape(pattern);
	weft_list_each (node, &queue->messages)
		weft_unexpected_index(queue, i, weft_owner(node, struct weft_message, node));
	return i;
}

static bool weft_message_matches(const struct weft_message *message,
				 const struct weft_pattern *pattern)
{
	return weft_pattern_matches(pattern, message->peer->identity, message->tag);
}

static struct weft_message *weft_unexpected_look_up(struct weft_unexpected *queue, size_t i,
						    const struct weft_pattern *pattern)
{
	struct weft_index *index = &queue->indexes[i];

	index->used_at = ++queue->searches;
	weft_hash_each (node, &index->table,
			weft_shape_hash(&index->shape, pattern->from, pattern->tag)) {
		struct weft_message *message = weft_owner(node - i, struct weft_message, indexed);

		if (weft_message_matches(message, pattern))
			return message;
	}
	return NULL;
}

struct weft_message *weft_unexpected_search(struct weft_unexpected *queue,
					    const struct weft_pattern *pattern)
{
	size_t seen = 0, i = weft_unexpected_find_index(queue, pattern);

	if (i < WEFT_UNEXPECTED_INDEXES)
		return weft_unexpected_look_up(queue, i, pattern);
	weft_list_each (node, &queue->messages) {
		struct weft_message *message = weft_owner(node, struct weft_message, node);

		if (weft_message_matches(message, pattern))
			return message;
		if (++seen != WEFT_MATCH_SCAN)
			continue;
		i = weft_unexpected_build_index(queue, pattern);
		if (i < WEFT_UNEXPECTED_INDEXES)
			return weft_unexpected_look_up(queue, i, pattern);
	}
	return NULL;
}
