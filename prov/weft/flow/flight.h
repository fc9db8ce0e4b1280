/*
 * How many bytes of long transfers may be in flight on a link: enough to keep it full, and no more,
 * so that a short message behind them waits a few round trips however slow the link is. The limit
 * follows the time that chunks take. Pure: time is an input.
 */
#ifndef WEFT_FLIGHT_H
#define WEFT_FLIGHT_H

#include <stddef.h>
#include <stdint.h>

#define WEFT_FLIGHT_MIN ((size_t)32 << 10)

/* That of a new link is zeroed, but for the round trip if that is known. */
struct weft_flight {
	size_t extra;        /* the limit, less WEFT_FLIGHT_MIN */
	uint64_t round_trip; /* the shortest time that a chunk or the handshake took, or 0 */
	uint64_t crowded;    /* for how long chunks have been slow though little was in flight */
	uint64_t least;      /* the time of the quickest of those */
};

static inline size_t weft_flight_limit(const struct weft_flight *flight)
{
	return WEFT_FLIGHT_MIN + flight->extra;
}

/* The time that a chunk should take. */
uint64_t weft_flight_target(const struct weft_flight *flight);

/* A chunk of size bytes took this long, with in_flight bytes ahead of its end when it left. */
void weft_flight_learn(struct weft_flight *flight, size_t size, size_t in_flight, uint64_t took,
		       size_t most);

#endif
