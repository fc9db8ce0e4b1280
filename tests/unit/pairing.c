/* Which rails of two hosts become partners. */
#include "peer/pairing.h"

#include <stdlib.h>

#include <criterion/criterion.h>

static struct weft_rail_addr rail(uint8_t network, uint8_t subnet, uint8_t host, uint8_t flags)
{
	return (struct weft_rail_addr){
		{ { [10] = 0xff, 0xff, 10, network, subnet, host }, { 0, 1 } }, flags
	};
}

Test(pairing, follows_the_networks_and_not_the_order)
{
	const struct weft_rail_addr ours[] = { rail(0, 0, 1, 0), rail(0, 1, 1, 0),
					       rail(0, 2, 1, 0) };
	const struct weft_rail_addr theirs[] = { rail(0, 2, 2, 0), rail(0, 0, 2, 0) };
	uint8_t partners[WEFT_RAILS_MAX];

	weft_pairing_match(ours, 3, theirs, 2, true, partners);
	cr_expect_arr_eq(partners, ((uint8_t[]){ 1, WEFT_NO_RAIL, 0 }), 3);
}

Test(pairing, on_one_network_follows_the_order)
{
	const struct weft_rail_addr ours[] = { rail(0, 0, 1, 0), rail(0, 0, 2, 0) };
	const struct weft_rail_addr theirs[] = { rail(0, 0, 3, 0), rail(0, 0, 4, 0) };
	uint8_t partners[WEFT_RAILS_MAX];

	weft_pairing_match(ours, 2, theirs, 2, false, partners);
	cr_expect_arr_eq(partners, ((uint8_t[]){ 0, 1 }), 2);
}

Test(pairing, names_that_have_met_beat_a_short_prefix)
{
	const struct weft_rail_addr ours[] = { rail(0, 0, 1, 0) };
	const struct weft_rail_addr theirs[] = { rail(1, 0, 2, 0), rail(0, 9, 2, 0) };
	uint8_t partners[WEFT_RAILS_MAX];

	weft_pairing_match(ours, 1, theirs, 2, false, partners);
	cr_expect_eq(partners[0], 1);
	weft_pairing_match(ours, 1, theirs, 2, true, partners);
	cr_expect_eq(partners[0], 0);
}

Test(pairing, both_sides_agree_and_never_mix_cores)
{
	for (unsigned seed = 1, state = seed; seed <= 2000; state = ++seed) {
		struct weft_rail_addr rails[2][WEFT_RAILS_MAX];
		uint8_t partners[2][WEFT_RAILS_MAX];
		size_t counts[2];

		for (int side = 0; side < 2; side++) {
			counts[side] = 1 + rand_r(&state) % WEFT_RAILS_MAX;
			for (size_t i = 0; i < counts[side]; i++)
				rails[side][i] = rail(rand_r(&state) % 3, rand_r(&state) % 3,
						      (uint8_t)rand_r(&state), rand_r(&state) % 4);
		}
		for (int side = 0; side < 2; side++)
			weft_pairing_match(rails[side], counts[side], rails[!side], counts[!side],
					   seed % 2, partners[side]);
		for (size_t i = 0; i < counts[0]; i++) {
			uint8_t j = partners[0][i];

			if (j != WEFT_NO_RAIL &&
			    (partners[1][j] != i ||
			     (rails[0][i].flags ^ rails[1][j].flags) & WEFT_RAIL_DEVICE))
				cr_assert_fail("seed %u, rail %zu", seed, i);
		}
	}
}
