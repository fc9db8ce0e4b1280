/*
 * Receives that wait for a message; the oldest that matches wins. They stay in a plain list while
 * messages come in the order of posting, and are filed by hash once a search gets long. Likewise
 * they are hashed by context only once a search by context gets long.
 */
#ifndef WEFT_POSTED_H
#define WEFT_POSTED_H

#include "matching/pattern.h"

struct weft_posted_shape {
	struct weft_shape shape;
	size_t users;
};

#define WEFT_POSTING_IN_PATTERNS 1
#define WEFT_POSTING_IN_CONTEXTS 2

struct weft_posting {
	struct weft_list node;
	struct weft_pattern pattern;
	void *context;     /* the application's */
	uint8_t tables;    /* the WEFT_POSTING_IN_* bits of the hash tables that hold it */
	uint8_t shape;     /* its index in shapes, while it is in the table of patterns */
	uint64_t sequence; /* once it is no longer fresh */
	struct weft_hash_node filed;
	struct weft_hash_node by_context;
};

struct weft_posted {
	struct weft_list fresh; /* younger than all others */
	struct weft_list filed; /* in the table */
	struct weft_list odd;   /* of shapes for which there was no room */
	uint64_t sequence;
	size_t shape_count;
	struct weft_posted_shape shapes[WEFT_MATCH_SHAPES];
	struct weft_hash table;    /* by pattern */
	struct weft_hash contexts; /* holds the older part of each list */
};

void weft_posted_init(struct weft_posted *posted);
void weft_posted_fini(struct weft_posted *posted);

static inline void weft_posted_add(struct weft_posted *posted, struct weft_posting *posting)
{
	posting->tables = 0;
	weft_list_append(&posted->fresh, &posting->node);
}

void weft_posted_unfile(struct weft_posted *posted, struct weft_posting *posting);

static inline void weft_posted_remove(struct weft_posted *posted, struct weft_posting *posting)
{
	weft_list_cut(&posting->node);
	if (weft_unlikely(posting->tables))
		weft_posted_unfile(posted, posting);
}

/* The patterns of some filed postings have changed, but not their shapes. */
void weft_posted_refile(struct weft_posted *posted);

struct weft_posting *weft_posted_search(struct weft_posted *posted, const struct weft_peer *from,
					uint64_t tag);

static inline struct weft_posting *weft_posted_find(struct weft_posted *posted,
						    const struct weft_peer *from, uint64_t tag)
{
	if (weft_likely(!posted->sequence && !weft_list_empty(&posted->fresh))) {
		struct weft_posting *first =
			weft_owner(posted->fresh.next, struct weft_posting, node);

		if (weft_likely(weft_pattern_matches(&first->pattern, from, tag)))
			return first;
	}
	return weft_posted_search(posted, from, tag);
}

/* A posting with this context, or NULL. */
struct weft_posting *weft_posted_find_context(struct weft_posted *posted, const void *context);

/* The first posting that choose accepts, or NULL. It takes time in proportion to the queue. */
struct weft_posting *weft_posted_pick(struct weft_posted *posted,
				      bool (*choose)(const struct weft_posting *, const void *),
				      const void *argument);

#endif
