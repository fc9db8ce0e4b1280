/* The greeting's bytes, and the values that decoding refuses. */
#include "transport/shm/greeting.h"

#include <criterion/criterion.h>

#include "transport/shm/bell.h"

static const struct weft_hello hello = { .kind = WEFT_HELLO_DIAL, .session = 7 };
static const struct weft_greeting sample = { .ring_size = 1 << 20,
					     .slot = 0x0102,
					     .lifeline = 0x11121314 };

static bool survives(struct weft_greeting greeting)
{
	uint8_t bytes[WEFT_GREETING_SIZE];
	struct weft_greeting decoded;

	weft_greeting_encode(&greeting, &hello, bytes);
	if (!weft_greeting_decode(&decoded, bytes, sizeof(bytes)))
		return false;
	cr_assert(decoded.ring_size == greeting.ring_size && decoded.slot == greeting.slot &&
		  decoded.lifeline == greeting.lifeline);
	return true;
}

Test(greeting, is_a_hello_and_then_these_bytes)
{
	static const char rest[] = "\x01"
				   "\x00\x00\x10\x00"
				   "\x02\x01\x00\x00"
				   "\x14\x13\x12\x11";
	uint8_t bytes[WEFT_GREETING_SIZE], first[WEFT_HELLO_SIZE];

	weft_greeting_encode(&sample, &hello, bytes);
	weft_hello_encode(&hello, first);
	cr_assert_eq(sizeof(bytes), sizeof(first) + sizeof(rest) - 1);
	cr_expect_arr_eq(bytes, first, sizeof(first));
	cr_expect_arr_eq(bytes + sizeof(first), rest, sizeof(rest) - 1);
}

Test(greeting, a_short_one_or_another_layout_is_refused_and_a_longer_one_is_not)
{
	uint8_t bytes[WEFT_GREETING_SIZE + 8] = { 0 };
	struct weft_greeting decoded;

	weft_greeting_encode(&sample, &hello, bytes);
	for (size_t size = 0; size <= sizeof(bytes); size++)
		cr_assert_eq(weft_greeting_decode(&decoded, bytes, size),
			     size >= WEFT_GREETING_SIZE);
	bytes[WEFT_HELLO_SIZE]++;
	cr_expect(!weft_greeting_decode(&decoded, bytes, sizeof(bytes)));
}

Test(greeting, only_sizes_and_slots_that_keep_us_in_bounds_pass)
{
	struct weft_greeting greeting = sample;

	for (uint32_t size = 0; size <= 2 * WEFT_RING_MAX; size += WEFT_RING_MIN / 2) {
		greeting.ring_size = size;
		cr_assert_eq(survives(greeting),
			     size && size <= WEFT_RING_MAX && size % WEFT_RING_MIN == 0);
	}
	greeting = sample;
	greeting.slot = 64 * WEFT_BELL_WORDS - 1;
	cr_expect(survives(greeting));
	greeting.slot++;
	cr_expect(!survives(greeting));
	greeting.slot = UINT32_MAX;
	cr_expect(!survives(greeting));
}
