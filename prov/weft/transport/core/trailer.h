/*
 * Trailers prove that an RMA read got its own reply, whole. When the source's memory faults, the
 * tcp cores drop the rest of that reply silently, and the reader fills the hole with whatever comes
 * next. So each read also fetches one word from a table at the source, a different word each time,
 * whose value the reader knows. It rides in the same request and reply.
 */
#ifndef WEFT_TRAILER_H
#define WEFT_TRAILER_H

#include <endian.h>

#include "transport/transport.h"

/* More than the reads that a link can have in flight. Part of the wire protocol. */
#define WEFT_TRAILER_WORDS 512

/* The table that peers read their trailers from. */
struct weft_trailers {
	void *mr; /* its registration, or NULL */
	uint64_t words[WEFT_TRAILER_WORDS];
};

struct weft_core;

/*
 * Registers a table, which is the same on all rails of a worker, and sets has_trailers. If that
 * fails, peers pull their data.
 */
void weft_trailers_open(struct weft_core *core);

/* A word of the table, as it lies in memory. It is never 0. */
static inline uint64_t weft_trailer_word(uint64_t seed, unsigned index)
{
	return htole64((seed + index * 0x9e3779b97f4a7c15ULL) | 1);
}

#endif
