#include "flow/flight.h"

#include "util/macros.h"
#include "util/os.h"

/* Long enough that fast links, and a scheduler's delays, never lower the limit for long. */
#define WEFT_FLIGHT_TARGET_MIN (20 * WEFT_MS)
#define WEFT_FLIGHT_GROWTH 4
#define WEFT_FLIGHT_CROWDED (500 * WEFT_MS)

uint64_t weft_flight_target(const struct weft_flight *flight)
{
	return weft_max(WEFT_FLIGHT_TARGET_MIN, 2 * flight->round_trip);
}

/* A delay that stays when we send little is other traffic's. Yielding to it would starve us. */
static void weft_flight_learn_round_trip(struct weft_flight *flight, size_t size, size_t in_flight,
					 uint64_t took)
{
	uint64_t target = weft_flight_target(flight);

	flight->least = flight->crowded ? weft_min(flight->least, took) : took;
	/* Each chunk stands for its share of the time. One long stall is no queue. */
	if (in_flight <= 4 * WEFT_FLIGHT_MIN && took > target + target / 2)
		flight->crowded += weft_min(took * size / in_flight, WEFT_FLIGHT_CROWDED / 8);
	else
		flight->crowded = 0;
	if (flight->crowded >= WEFT_FLIGHT_CROWDED) {
		flight->round_trip = flight->least / 2;
		flight->crowded = 0;
	} else if (!flight->round_trip || took < flight->round_trip) {
		flight->round_trip = took;
	}
}

void weft_flight_learn(struct weft_flight *flight, size_t size, size_t in_flight, uint64_t took,
		       size_t most)
{
	double limit = (double)weft_flight_limit(flight), fitting;

	took = weft_max(took, 1);
	weft_flight_learn_round_trip(flight, size, in_flight, took);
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
