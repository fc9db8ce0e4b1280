/* The limit on bytes in flight, over a link that has a rate and a round trip. */
#include "flow/flight.h"

#include <criterion/criterion.h>

#include "util/macros.h"
#include "util/os.h"

#define MOST ((size_t)8 << 20)

/* Keeps the limit's worth in flight for so many chunks, and returns what the last one took. */
static uint64_t run(struct weft_flight *flight, double bytes_a_second, uint64_t trip, int chunks)
{
	uint64_t took = 0;

	for (int i = 0; i < chunks; i++) {
		size_t limit = weft_flight_limit(flight);

		took = (uint64_t)((double)limit / bytes_a_second * WEFT_SECOND);
		took = weft_max(took, trip + took / 2);
		weft_flight_learn(flight, limit / 2, limit, took, MOST);
	}
	return took;
}

Test(flight, a_fast_link_soon_gets_the_most)
{
	struct weft_flight flight = { 0 };

	run(&flight, 1e9, 20 * WEFT_US, 4);
	cr_expect_eq(weft_flight_limit(&flight), MOST);
}

Test(flight, a_link_that_slows_down_gets_a_short_queue)
{
	struct weft_flight flight = { 0 };

	run(&flight, 1e9, 200 * WEFT_US, 10);
	cr_expect_lt(run(&flight, 12.5e6, 200 * WEFT_US, 20), 30 * WEFT_MS);
}

Test(flight, a_long_link_is_kept_full)
{
	struct weft_flight flight = { 0 };

	run(&flight, 12.5e6, 100 * WEFT_MS, 20);
	cr_expect_geq(weft_flight_limit(&flight), 2 * 1250000);
	cr_expect_lt(weft_flight_limit(&flight), 3 * 1250000);
}

Test(flight, a_queue_that_others_fill_does_not_starve_it)
{
	struct weft_flight flight = { .round_trip = 200 * WEFT_US };

	run(&flight, 12.5e6, 200 * WEFT_MS, 100);
	cr_expect_geq(weft_flight_limit(&flight), 8 * WEFT_FLIGHT_MIN);
}
