/* The bell: which bits a ring sets, and when it asks for a knock. */
#include "transport/shm/bell.h"

#include <criterion/criterion.h>

#include "fakes.h"

#define SLOTS (1U << WEFT_BELL_SLOT_BITS)

Test(bell, each_slot_has_its_own_bit)
{
	for (uint32_t slot = 0; slot < SLOTS; slot++) {
		struct weft_bell bell = { 0 };

		cr_assert(!weft_bell_ring(&bell, slot), "an owner that polls needs no knock");
		cr_assert_eq(bell.rung, 1ULL << slot / 64);
		cr_assert_eq(weft_bell_words(bell.rung), bell.rung);
		for (uint32_t word = 0; word < WEFT_BELL_WORDS; word++)
			cr_assert_eq(bell.slots[word], word == slot / 64 ? 1ULL << slot % 64 : 0);
	}
}

Test(bell, each_peer_knocks_once_for_a_sleeping_owner)
{
	struct weft_bell bell = { .rung = WEFT_BELL_ASLEEP };
	bool has_rung[SLOTS] = { false };

	for (unsigned i = 0; i < 3 * SLOTS; i++) {
		uint32_t slot = (uint32_t)random_below(SLOTS);

		/* A peer that stops before its knock must not keep the others from theirs. */
		cr_assert_eq(weft_bell_ring(&bell, slot), !has_rung[slot]);
		has_rung[slot] = true;
	}
	cr_expect(bell.rung & WEFT_BELL_ASLEEP, "only the owner clears bits");
}

Test(bell, a_ring_mends_a_summary_that_was_wiped)
{
	struct weft_bell bell = { 0 };

	weft_bell_ring(&bell, 70);
	bell.rung = 0;
	weft_bell_ring(&bell, 70);
	cr_expect_eq(bell.rung, 2);
}

Test(bell, no_value_names_a_word_outside_the_bell)
{
	cr_expect_eq(weft_bell_words(WEFT_BELL_ASLEEP), 0);
	cr_expect_eq(64 - __builtin_clzll(weft_bell_words(UINT64_MAX)), WEFT_BELL_WORDS);
}
