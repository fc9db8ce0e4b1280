/* What a receive asks for. Untagged messages and receives have tag 0. Needs no lock. */
#ifndef WEFT_PATTERN_H
#define WEFT_PATTERN_H

#include <stdbool.h>
#include <stdint.h>

#include "util/hash.h"

struct weft_peer;

/* A search looks at this many entries in order before it turns to a hash table. */
#define WEFT_MATCH_SCAN 8

/* How many shapes of pattern a queue can hash at once. MPI libraries use four to six. */
#define WEFT_MATCH_SHAPES 16

struct weft_pattern {
	uint64_t tag;
	uint64_t ignore;        /* tag bits that are not compared */
	struct weft_peer *from; /* the sender to match; NULL for any */
};

/* Which parts of a message a pattern looks at. Patterns of one shape can share a hash function. */
struct weft_shape {
	uint64_t ignore; /* the patterns' ignore mask */
	bool directed;   /* the patterns name a sender */
};

static inline bool weft_pattern_matches(const struct weft_pattern *pattern,
					const struct weft_peer *from, uint64_t tag)
{
	return !((pattern->tag ^ tag) & ~pattern->ignore) &&
	       (!pattern->from || pattern->from == from);
}

static inline struct weft_shape weft_pattern_shape(const struct weft_pattern *pattern)
{
	return (struct weft_shape){ pattern->ignore, pattern->from };
}

static inline bool weft_shape_fits(const struct weft_shape *shape,
				   const struct weft_pattern *pattern)
{
	return shape->ignore == pattern->ignore && shape->directed == !!pattern->from;
}

/* A pattern of this shape and every message that it matches have the same hash. */
static inline uint64_t weft_shape_hash(const struct weft_shape *shape, const struct weft_peer *from,
				       uint64_t tag)
{
	return weft_hash_mix(tag | shape->ignore,
			     (shape->directed ? (uintptr_t)from : 0) ^ shape->ignore);
}

#endif
