#include "flow/flight.h"

#include "util/macros.h"
#include "util/os.h"

/*
 * The least target time for a chunk: long enough that on a fast link the delays of the CPU
 * scheduler do not keep the limit low.
 */
#define WEFT_FLIGHT_TARGET_MIN (20 * WEFT_MS)
/* One chunk raises the limit by at most this factor. */
#define WEFT_FLIGHT_GROWTH 4
/* A delay that lasts this long with little in flight is put down to other traffic. */
#define WEFT_FLIGHT_CROWDED (500 * WEFT_MS)

uint64_t weft_flight_target(const struct weft_flight *flight)
{
	return weft_max(WEFT_FLIGHT_TARGET_MIN, 2 * flight->round_trip);
}

/*
 * Tracks the round trip. A delay that persists while we send little comes from other traffic, and
 * lowering the limit for it would starve us; so it becomes the new target time.
 */
static void weft_flight_learn_round_trip(struct weft_flight *flight, size_t size, size_t in_flight,
					 uint64_t took)
{
	uint64_t target = weft_flight_target(flight);

	flight->least = flight->crowded ? weft_min(flight->least, took) : took;
	/*
	 * Chunks overlap, so each adds only its share of the time. The share is capped, so that one
	 * long stall is not taken for a standing queue.
	 */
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
	 * The bytes in flight that would have taken the target time. Adding WEFT_FLIGHT_MIN makes
	 * transfers that share a queue, as the two directions of an exchange do, settle on equal
	 * limits.
	 */
	fitting = (double)in_flight * (double)weft_flight_target(flight) / (double)took +
		  (double)WEFT_FLIGHT_MIN;
	if (fitting > limit)
		limit = weft_min(fitting, WEFT_FLIGHT_GROWTH * limit);
	else if (took > weft_flight_target(flight))
		limit -= (limit - fitting) * (double)size / (double)weft_max(in_flight, size);
	flight->extra = weft_max(weft_min((size_t)limit, most), WEFT_FLIGHT_MIN) - WEFT_FLIGHT_MIN;
}
