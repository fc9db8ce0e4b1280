/*
 * Posted receives that wait for a message; the oldest that matches wins. They stay in a plain list
 * while messages come in the order of posting, and are hashed by pattern ("filed") once a search
 * gets long. Likewise they are hashed by context only once a search by context gets long. The
 * worker's lock must be held.
 */
#ifndef WEFT_POSTED_H
#define WEFT_POSTED_H

#include "matching/pattern.h"

struct weft_posted_shape {
	struct weft_shape shape;
	size_t users; /* filed postings of this shape; 0 if the entry is free */
};

#define WEFT_POSTING_IN_PATTERNS 1
#define WEFT_POSTING_IN_CONTEXTS 2

/* The part of a posted receive that the queue uses. */
struct weft_posting {
	struct weft_list node; /* in fresh, filed or odd */
	struct weft_pattern pattern;
	void *context;     /* the operation's context, which fi_cancel looks for */
	uint8_t tables;    /* the WEFT_POSTING_IN_* bits of the hash tables that hold it */
	uint8_t shape;     /* its index in shapes, while it is in the table of patterns */
	uint64_t sequence; /* its place in the order of posting; set when it leaves fresh */
	struct weft_hash_node filed;      /* in weft_posted.table */
	struct weft_hash_node by_context; /* in weft_posted.contexts */
};

struct weft_posted {
	struct weft_list fresh; /* postings not yet filed, which are younger than all others */
	struct weft_list filed; /* postings that are hashed in table */
	struct weft_list odd;   /* postings that could not be filed, since shapes was full */
	uint64_t sequence;      /* the last one given to a posting; if 0, all are fresh */
	size_t shape_count;     /* entries of shapes up to the last one in use */
	struct weft_posted_shape shapes[WEFT_MATCH_SHAPES];
	struct weft_hash table;    /* the filed postings, by pattern */
	struct weft_hash contexts; /* the older postings of each list, by context */
};

void weft_posted_init(struct weft_posted *posted);
void weft_posted_fini(struct weft_posted *posted);

static inline void weft_posted_add(struct weft_posted *posted, struct weft_posting *posting)
{
	posting->tables = 0;
	weft_list_append(&posted->fresh, &posting->node);
}

/* Takes a posting out of the hash tables: the slow path of weft_posted_remove. */
void weft_posted_unfile(struct weft_posted *posted, struct weft_posting *posting);

static inline void weft_posted_remove(struct weft_posted *posted, struct weft_posting *posting)
{
	weft_list_cut(&posting->node);
	if (weft_unlikely(posting->tables))
		weft_posted_unfile(posted, posting);
}

/*
 * Rebuilds table. Call this after changing the patterns of filed postings; their shapes must stay
 * as they were.
 */
void weft_posted_refile(struct weft_posted *posted);

/* The slow path of weft_posted_find. */
struct weft_posting *weft_posted_search(struct weft_posted *posted, const struct weft_peer *from,
					uint64_t tag);

/* The oldest of all postings, if it is known without a search and matches a message; or NULL. */
static inline struct weft_posting *weft_posted_first(struct weft_posted *posted,
						     const struct weft_peer *from, uint64_t tag)
{
	struct weft_posting *first = weft_owner(posted->fresh.next, struct weft_posting, node);

	return weft_likely(!posted->sequence && !weft_list_empty(&posted->fresh) &&
			   weft_pattern_matches(&first->pattern, from, tag))
		       ? first
		       : NULL;
}

/* The oldest posting that matches a message, or NULL. It stays in the queue. */
static inline struct weft_posting *weft_posted_find(struct weft_posted *posted,
						    const struct weft_peer *from, uint64_t tag)
{
	struct weft_posting *first = weft_posted_first(posted, from, tag);

	return weft_likely(first) ? first : weft_posted_search(posted, from, tag);
}

/* A posting with this context, or NULL. */
struct weft_posting *weft_posted_find_context(struct weft_posted *posted, const void *context);

/* Any one posting, or NULL if the queue is empty. */
struct weft_posting *weft_posted_any(struct weft_posted *posted);

#endif
