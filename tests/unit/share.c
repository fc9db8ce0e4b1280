/* How a transfer is shared among links, and how their rates are measured. */
#include "flow/share.h"

#include <criterion/criterion.h>

#include "util/os.h"

#define MIB ((size_t)1 << 20)

/* Shares out a transfer among idle links with room for all of it. */
static void share_out(struct weft_share_link *links, size_t count, size_t size)
{
	while (size) {
		struct weft_share share = weft_share_next(links, count, size);

		cr_assert(share.size && share.size <= size);
		links[share.link].in_flight += share.size;
		size -= share.size;
	}
}

Test(share, equal_links_get_equal_shares)
{
	struct weft_share_link links[] = { { 1, 0, MIB / 8 }, { 1, 0, MIB / 8 } };

	share_out(links, 2, MIB);
	cr_expect_eq(links[0].in_flight, MIB / 2);
}

Test(share, a_slow_link_never_finishes_last)
{
	for (int ratio = 2; ratio < 2000; ratio *= 3) {
		struct weft_share_link links[] = { { 1.0 / ratio, 0, MIB / 8 }, { 1, 0, MIB / 8 } };

		share_out(links, 2, MIB);
		cr_expect_leq(links[0].in_flight * ratio, links[1].in_flight, "at 1 to %d", ratio);
		cr_expect(links[0].in_flight || ratio > 100);
	}
}

Test(share, waits_for_a_fast_link_that_has_no_room)
{
	const struct weft_share_link links[] = { { 1, MIB, 0 }, { 0.01, MIB / 32, MIB } };

	cr_expect_eq(weft_share_next(links, 2, MIB).size, 0);
}

Test(share, an_unknown_link_gets_one_small_read)
{
	struct weft_share_link links[] = { { 1, 0, MIB / 8 }, { 0, 0, MIB / 8 } };

	share_out(links, 2, MIB);
	cr_expect_eq(links[1].in_flight, WEFT_SHARE_MIN);
}

Test(share, pays_only_if_it_saves_more_than_the_keys_cost)
{
	const struct weft_share_link links[] = { { 1, 0, 0 }, { 1, 0, 0 } };

	cr_expect(weft_share_pays(links, 2, MIB, MIB / 2 - 1000));
	cr_expect_not(weft_share_pays(links, 2, MIB, MIB / 2 + 1000));
}

Test(share, a_rate_counts_busy_time_only_and_is_forgotten)
{
	struct weft_rate rate = { 0 };
	uint64_t now = WEFT_SECOND;

	weft_rate_note(&rate, 2, now, now + 1);
	cr_expect_eq(weft_rate_get(&rate, now + 1), 0, "two bytes show no rate");
	for (int burst = 0; burst < 10; burst++) {
		uint64_t posted_at = now += 100 * WEFT_MS;

		for (int read = 0; read < 4; read++)
			weft_rate_note(&rate, MIB, posted_at, now += 2 * MIB);
	}
	cr_expect_float_eq(weft_rate_get(&rate, now), 0.5, 0.001);
	cr_expect_eq(weft_rate_get(&rate, now + 3 * WEFT_SECOND), 0);
}
