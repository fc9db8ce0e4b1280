/* The checksums of packets and hellos, and the table of chunks that await theirs. */
#include "wire/checksum.h"

#include <criterion/criterion.h>

#include "flow/chunk_sums.h"
#include "wire/hello.h"

/* XXH3's hash of no bytes. */
Test(checksum, is_xxh3)
{
	cr_expect_eq(weft_checksum("", 0), 0x2d06800538d394c2);
}

Test(checksum, a_flipped_bit_leaves_no_stamp_unless_it_is_in_the_id)
{
	const uint64_t stamp = weft_stamp_make(0x100002, 7);
	uint8_t packet[300 + WEFT_CHECKSUM_SIZE] = { 2, 0, 0x10 };

	weft_stamp_append(packet, 300, stamp);
	cr_assert_eq(weft_stamp_recover(packet, sizeof(packet)), stamp);
	cr_assert_eq(weft_stamp_link(stamp), 0x100002);
	for (size_t bit = 0; bit < 8 * sizeof(packet); bit++) {
		packet[bit / 8] ^= 1 << bit % 8;
		cr_assert_eq(weft_stamp_link(weft_stamp_recover(packet, sizeof(packet))),
			     bit < 32 ? 0x100002 : 0, "bit %zu", bit);
		packet[bit / 8] ^= 1 << bit % 8;
	}
	cr_expect_neq(weft_stamp_recover(packet, sizeof(packet) - 1), stamp);
	cr_expect_eq(weft_stamp_recover(packet, WEFT_CHECKSUM_SIZE), 0);
}

static struct weft_hello checked_hello(enum weft_hello_kind kind)
{
	struct weft_hello hello = { .kind = kind, .session = 5ULL << 40, .is_checked = true };

	memset(&hello.name, 0x11, sizeof(hello.name));
	if (kind == WEFT_HELLO_REJECT) {
		hello.rejection = WEFT_REJECT_UNKNOWN;
		return hello;
	}
	hello.features = WEFT_HELLO_FEATURES;
	hello.generation = kind == WEFT_HELLO_SIDE_DIAL ? 0x100001 : weft_hello_widen_generation(3);
	hello.link = 0x100002;
	hello.packet_size = WEFT_PACKET_MIN;
	hello.window = 256;
	hello.dialed = kind == WEFT_HELLO_DIAL ? 0x1234 : 0;
	hello.saw_damage = true;
	return hello;
}

static const enum weft_hello_kind kinds[] = { WEFT_HELLO_DIAL, WEFT_HELLO_ACCEPT, WEFT_HELLO_REJECT,
					      WEFT_HELLO_SIDE_DIAL };

Test(checksum, a_checked_hello_keeps_its_fields)
{
	for (size_t i = 0; i < sizeof(kinds) / sizeof(*kinds); i++) {
		struct weft_hello sent = checked_hello(kinds[i]), got;
		uint8_t bytes[WEFT_HELLO_SIZE];

		weft_hello_encode(&sent, bytes);
		cr_assert_eq(weft_hello_decode(&got, bytes, sizeof(bytes)), WEFT_HELLO_VALID);
		cr_expect(got.is_checked && got.saw_damage == sent.saw_damage);
		cr_expect(got.features == sent.features && got.rejection == sent.rejection);
		cr_expect(got.generation == sent.generation && got.dialed == sent.dialed);
		cr_expect_eq(got.window, sent.window);
	}
}

/* Two flips may make it look plain, which is refused, but never as if version 1.0 had sent it. */
Test(checksum, no_two_flips_turn_the_check_of_a_hello_off)
{
	const size_t bits = (size_t)8 * WEFT_HELLO_SIZE;

	for (size_t i = 0; i < sizeof(kinds) / sizeof(*kinds) * bits * bits; i++) {
		struct weft_hello hello = checked_hello(kinds[i / bits / bits]);
		size_t first = i / bits % bits, second = i % bits;
		enum weft_hello_verdict verdict;
		uint8_t bytes[WEFT_HELLO_SIZE];

		if (second < first)
			continue;
		weft_hello_encode(&hello, bytes);
		bytes[first / 8] ^= 1 << first % 8;
		bytes[second / 8] ^= second == first ? 0 : 1 << second % 8;
		verdict = weft_hello_decode(&hello, bytes, sizeof(bytes));
		if (first == second
			    ? verdict != WEFT_HELLO_DAMAGED
			    : verdict == WEFT_HELLO_VALID &&
				      (hello.is_checked ||
				       (!hello.features && hello.kind != WEFT_HELLO_REJECT)))
			cr_assert_fail("bits %zu and %zu give the verdict %d", first, second,
				       verdict);
	}
}

Test(checksum, a_chunk_takes_its_two_sums_in_any_order)
{
	struct weft_chunk_sums sums = { 0 };
	struct weft_chunk_sum *chunk;

	for (uint8_t slot = 0; !weft_chunk_sums_are_full(&sums); slot++)
		weft_chunk_sums_add(&sums, &(struct weft_chunk_sum){ .transfer = 9,
								     .offset = slot,
								     .size = 1,
								     .slot = slot,
								     .link = slot % 2 });
	chunk = weft_chunk_sums_find_range(&sums, 9, 4, 1);
	cr_expect_eq(weft_chunk_sums_take(&sums, chunk, WEFT_SUM_OF_SOURCE, 7), WEFT_SUM_PENDING);
	cr_expect_null(weft_chunk_sums_find_range(&sums, 9, 4, 1), "a second SUM finds it");
	cr_expect_eq(weft_chunk_sums_find_read(&sums, 9, 4, false), chunk);
	cr_expect_eq(weft_chunk_sums_take(&sums, chunk, WEFT_SUM_OF_SINK, 7), WEFT_SUM_EQUAL);
	cr_expect_not(weft_chunk_sums_are_full(&sums));

	chunk = weft_chunk_sums_find_read(&sums, 9, 5, false);
	cr_expect_eq(weft_chunk_sums_take(&sums, chunk, WEFT_SUM_OF_SINK, 7), WEFT_SUM_PENDING);
	cr_expect_eq(weft_chunk_sums_take(&sums, chunk, WEFT_SUM_OF_SOURCE, 8), WEFT_SUM_DIFFERENT);
	cr_expect(weft_chunk_sums_forget_link(&sums, 1));
	cr_expect_not(weft_chunk_sums_forget_link(&sums, 1));
	cr_expect_null(weft_chunk_sums_find_range(&sums, 9, 7, 1));
	cr_expect_not_null(weft_chunk_sums_find_range(&sums, 9, 6, 1));
}
