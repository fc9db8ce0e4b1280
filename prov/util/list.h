/*
 * Intrusive circular lists. A node that is on no list points to itself. The owner provides the
 * locking.
 */
#ifndef WEFT_LIST_H
#define WEFT_LIST_H

#include <stdbool.h>

#include "util/macros.h"

struct weft_list {
	struct weft_list *next, *prev;
};

#define weft_list_each(node, list) \
	for (struct weft_list *node = (list)->next; (node) != (list); (node) = (node)->next)

/* The body may remove node, and no other. */
#define weft_list_each_safe(node, list)                                           \
	for (struct weft_list *node = (list)->next, *node##_after = (node)->next; \
	     (node) != (list); (node) = node##_after, node##_after = (node)->next)

static inline void weft_list_init(struct weft_list *list)
{
	list->next = list;
	list->prev = list;
}

static inline bool weft_list_empty(const struct weft_list *list)
{
	return list->next == list;
}

static inline void weft_list_append(struct weft_list *list, struct weft_list *node)
{
	node->next = list;
	node->prev = list->prev;
	list->prev->next = node;
	list->prev = node;
}

/* Unlinks node but leaves its own pointers stale, which is cheaper than weft_list_remove. */
static inline void weft_list_cut(struct weft_list *node)
{
	node->prev->next = node->next;
	node->next->prev = node->prev;
}

/* Unlinks node. Harmless if it is on no list. */
static inline void weft_list_remove(struct weft_list *node)
{
	weft_list_cut(node);
	weft_list_init(node);
}

static inline void weft_list_move(struct weft_list *list, struct weft_list *node)
{
	weft_list_cut(node);
	weft_list_append(list, node);
}

static inline struct weft_list *weft_list_pop(struct weft_list *list)
{
	struct weft_list *node = list->next;

	if (node == list)
		return NULL;
	list->next = node->next;
	node->next->prev = list;
	weft_list_init(node);
	return node;
}

/* Moves all nodes of from to just before position: to a list's end, if position is its head. */
static inline void weft_list_splice(struct weft_list *position, struct weft_list *from)
{
	if (weft_list_empty(from))
		return;
	from->next->prev = position->prev;
	position->prev->next = from->next;
	from->prev->next = position;
	position->prev = from->prev;
	weft_list_init(from);
}

#endif
