#include "matching/posted.h"

void weft_posted_init(struct weft_posted *posted)
{
	*posted = (struct weft_posted){ 0 };
	weft_list_init(&posted->fresh);
	weft_list_init(&posted->filed);
	weft_list_init(&posted->odd);
	weft_hash_init(&posted->table);
	weft_hash_init(&posted->contexts);
}

void weft_posted_fini(struct weft_posted *posted)
{
	weft_hash_fini(&posted->table);
	weft_hash_fini(&posted->contexts);
}

/* Finds or makes the entry for the pattern's shape. NULL if all entries are in use. */
static struct weft_posted_shape *weft_posted_shape(struct weft_posted *posted,
						   const struct weft_pattern *pattern)
{
	struct weft_posted_shape *unused = NULL;

	for (size_t i = 0; i < posted->shape_count; i++) {
		if (weft_shape_fits(&posted->shapes[i].shape, pattern))
			return &posted->shapes[i];
		if (!posted->shapes[i].users)
			unused = &posted->shapes[i];
	}
	if (!unused && posted->shape_count < WEFT_MATCH_SHAPES)
		unused = &posted->shapes[posted->shape_count++];
	if (unused)
		unused->shape = weft_pattern_shape(pattern);
	return unused;
}

static void weft_posted_file_fresh(struct weft_posted *posted)
{
	weft_list_each_safe (node, &posted->fresh) {
		struct weft_posting *posting = weft_owner(node, struct weft_posting, node);
		const struct weft_pattern *pattern = &posting->pattern;
		struct weft_posted_shape *shape = weft_posted_shape(posted, pattern);

		posting->sequence = ++posted->sequence;
		weft_list_move(shape ? &posted->filed : &posted->odd, node);
		if (!shape)
			continue;
		shape->users++;
		posting->shape = (uint8_t)(shape - posted->shapes);
		posting->tables |= WEFT_POSTING_IN_PATTERNS;
		weft_hash_insert(&posted->table, &posting->filed,
				 weft_shape_hash(&shape->shape, pattern->from, pattern->tag));
	}
}

void weft_posted_refile(struct weft_posted *posted)
{
	weft_hash_fini(&posted->table);
	weft_list_each (node, &posted->filed) {
		struct weft_posting *posting = weft_owner(node, struct weft_posting, node);

		weft_hash_insert(&posted->table, &posting->filed,
				 weft_shape_hash(&posted->shapes[posting->shape].shape,
						 posting->pattern.from, posting->pattern.tag));
	}
}

void weft_posted_unfile(struct weft_posted *posted, struct weft_posting *posting)
{
	if (posting->tables & WEFT_POSTING_IN_CONTEXTS)
		weft_hash_remove(&posted->contexts, &posting->by_context);
	if (!(posting->tables & WEFT_POSTING_IN_PATTERNS))
		return;
	weft_hash_remove(&posted->table, &posting->filed);
	posted->shapes[posting->shape].users--;
	while (posted->shape_count && !posted->shapes[posted->shape_count - 1].users)
		posted->shape_count--;
}

static struct weft_posting *weft_posted_look_up(const struct weft_posted *posted,
						const struct weft_shape *shape,
						const struct weft_peer *from, uint64_t tag)
{
	weft_hash_each (node, &posted->table, weft_shape_hash(shape, from, tag)) {
		struct weft_posting *posting = weft_owner(node, struct weft_posting, filed);

		if (weft_pattern_matches(&posting->pattern, from, tag))
			return posting;
	}
	return NULL;
}

/* The oldest match in filed and odd, whose postings are all older than the fresh ones. */
static struct weft_posting *weft_posted_search_older(const struct weft_posted *posted,
						     const struct weft_peer *from, uint64_t tag)
{
	struct weft_posting *best = NULL;

	for (size_t i = 0; i < posted->shape_count; i++) {
		struct weft_posting *posting =
			weft_posted_look_up(posted, &posted->shapes[i].shape, from, tag);

		if (posting && (!best || posting->sequence < best->sequence))
			best = posting;
	}
	weft_list_each (node, &posted->odd) {
		struct weft_posting *posting = weft_owner(node, struct weft_posting, node);

		if (best && best->sequence < posting->sequence)
			break;
		if (weft_pattern_matches(&posting->pattern, from, tag))
			return posting;
	}
	return best;
}

struct weft_posting *weft_posted_search(struct weft_posted *posted, const struct weft_peer *from,
					uint64_t tag)
{
	struct weft_posting *posting = NULL;
	size_t seen = 0;

	if (weft_list_empty(&posted->filed) && weft_list_empty(&posted->odd))
		posted->sequence = 0;
	else
		posting = weft_posted_search_older(posted, from, tag);
	if (posting)
		return posting;
	weft_list_each (node, &posted->fresh) {
		posting = weft_owner(node, struct weft_posting, node);
		if (weft_pattern_matches(&posting->pattern, from, tag))
			return posting;
		if (++seen == WEFT_MATCH_SCAN) {
			weft_posted_file_fresh(posted);
			return weft_posted_search_older(posted, from, tag);
		}
	}
	return NULL;
}

static uint64_t weft_posted_context_hash(const void *context)
{
	return weft_hash_mix(0, (uintptr_t)context);
}

/* Lists are in the order of posting, so the postings not yet hashed by context are at the end. */
static void weft_posted_hash_contexts(struct weft_posted *posted, struct weft_list *list)
{
	struct weft_list *node = list->prev;

	while (node != list &&
	       !(weft_owner(node, struct weft_posting, node)->tables & WEFT_POSTING_IN_CONTEXTS))
		node = node->prev;
	for (node = node->next; node != list; node = node->next) {
		struct weft_posting *posting = weft_owner(node, struct weft_posting, node);

		posting->tables |= WEFT_POSTING_IN_CONTEXTS;
		weft_hash_insert(&posted->contexts, &posting->by_context,
				 weft_posted_context_hash(posting->context));
	}
}

static struct weft_posting *weft_posted_look_up_context(struct weft_posted *posted,
							const void *context)
{
	weft_posted_hash_contexts(posted, &posted->filed);
	weft_posted_hash_contexts(posted, &posted->odd);
	weft_posted_hash_contexts(posted, &posted->fresh);
	weft_hash_each (node, &posted->contexts, weft_posted_context_hash(context)) {
		struct weft_posting *posting = weft_owner(node, struct weft_posting, by_context);

		if (posting->context == context)
			return posting;
	}
	return NULL;
}

struct weft_posting *weft_posted_find_context(struct weft_posted *posted, const void *context)
{
	struct weft_list *lists[] = { &posted->filed, &posted->odd, &posted->fresh };
	size_t seen = 0;

	for (size_t i = 0; i < weft_count(lists); i++) {
		weft_list_each (node, lists[i]) {
			struct weft_posting *posting = weft_owner(node, struct weft_posting, node);

			if (posting->context == context)
				return posting;
			if (++seen == WEFT_MATCH_SCAN)
				return weft_posted_look_up_context(posted, context);
		}
	}
	return NULL;
}

struct weft_posting *weft_posted_any(struct weft_posted *posted)
{
	struct weft_list *lists[] = { &posted->filed, &posted->odd, &posted->fresh };

	for (size_t i = 0; i < weft_count(lists); i++) {
		if (!weft_list_empty(lists[i]))
			return weft_owner(lists[i]->next, struct weft_posting, node);
	}
	return NULL;
}
