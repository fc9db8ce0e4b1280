#include "peer/flight.h"

#include "util/macros.h"
#include "util/os.h"

/* Long enough that fast links, and a scheduler's delays, never lower the limit for long. */
#define WEFT_FLIGHT_TARGET_MIN (20 * WEFT_MS)
#define WEFT_FLIGHT_GROWTH 4

uint64_t weft_flight_target(const struct weft_flight *flight)
{
	return weft_max(WEFT_FLIGHT_TARGET_MIN, 2 * flight->quickest);
}

void weft_flight_learn(struct weft_flight *flight, size_t size, size_t in_flight, uint64_t took,
		       size_t most)
{
	double limit = (double)weft_flight_limit(flight), fitting;

	took = weft_max(took, 1);
	flight->quickest = flight->quickest ? weft_min(flight->quickest, took) : took;
	/*
	 * What would have taken the target's time. The constant on top makes transfers that share a
	 * queue, as the two directions of an exchange do, settle on equal limits.
	 */
	fitting = (double)in_flight * (double)weft_flight_target(flight) / (double)took +
		  (double)WEFT_FLIGHT_MIN;
	if (fitting > limit)
		limit = weft_min(fitting, WEFT_FLIGHT_GROWTH * limit);
	else if (took > weft_flight_target(flight))
		limit -= (limit - fitting) * (double)size / (double)weft_max(in_flight, size);
	flight->extra = weft_max(weft_min((size_t)limit, most), WEFT_FLIGHT_MIN) - WEFT_FLIGHT_MIN;
}
