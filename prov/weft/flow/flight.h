/*
 * How many bytes of long transfers may be in flight on a link: enough to keep it full, and no more,
 * so that a short message behind them waits a few round trips however slow the link is. The limit
 * follows the time that chunks take. Time is an input, in nanoseconds. The worker's lock must be
 * held.
 */
#ifndef WEFT_FLIGHT_H
#define WEFT_FLIGHT_H

#include <stddef.h>
#include <stdint.h>

#define WEFT_FLIGHT_MIN ((size_t)32 << 10)

/* A new link starts with this zeroed, except for round_trip if that is known. */
struct weft_flight {
	size_t extra; /* the limit, less WEFT_FLIGHT_MIN */
	/*
	 * The shortest time that a chunk or the handshake took; 0 if unknown. It is raised when
	 * other traffic delays every chunk.
	 */
	uint64_t round_trip;
	uint64_t crowded; /* for how long chunks have been slow though little was in flight */
	uint64_t least;   /* the shortest time of a chunk in that slow period */
};

static inline size_t weft_flight_limit(const struct weft_flight *flight)
{
	return WEFT_FLIGHT_MIN + flight->extra;
}

/* The time that a chunk should take: 20 ms, or two round trips if that is more. */
uint64_t weft_flight_target(const struct weft_flight *flight);

/*
 * Adjusts the limit, up to most, after a chunk of size bytes completed in the time took. in_flight
 * is the bytes that were in flight when it was posted, its own included.
 */
void weft_flight_learn(struct weft_flight *flight, size_t size, size_t in_flight, uint64_t took,
		       size_t most);

#endif
