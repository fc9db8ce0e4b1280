#include "engine/posted.h"

void weft_posted_init(struct weft_posted *posted)
{
	*posted = (struct weft_posted){ 0 };
	weft_list_init(&posted->fresh);
	weft_list_init(&posted->filed);
	weft_list_init(&posted->odd);
	weft_hash_init(&posted->table);
}

void weft_posted_fini(struct weft_posted *posted)
{
	weft_hash_fini(&posted->table);
}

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
	if (!unused && posted->shape_count < WEFT_POSTED_SHAPES)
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

		posting->sequence = ++posted->sequence;
		posting->shape = weft_posted_shape(posted, pattern);
		weft_list_move(posting->shape ? &posted->filed : &posted->odd, node);
		if (!posting->shape)
			continue;
		posting->shape->users++;
		weft_hash_insert(
			&posted->table, &posting->filed,
			weft_shape_hash(&posting->shape->shape, pattern->from, pattern->tag));
	}
}

void weft_posted_unfile(struct weft_posted *posted, struct weft_posting *posting)
{
	weft_hash_remove(&posted->table, &posting->filed);
	posting->shape->users--;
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

struct weft_posting *weft_posted_pick(struct weft_posted *posted,
				      bool (*choose)(const struct weft_posting *, const void *),
				      const void *argument)
{
	struct weft_list *lists[] = { &posted->filed, &posted->odd, &posted->fresh };

	for (size_t i = 0; i < weft_count(lists); i++) {
		weft_list_each (node, lists[i]) {
			struct weft_posting *posting = weft_owner(node, struct weft_posting, node);

			if (choose(posting, argument))
				return posting;
		}
	}
	return NULL;
}
