/* The fields of a SETTINGS frame. */
#include "wire/settings.h"

#include <string.h>

#include <criterion/criterion.h>

#include "util/macros.h"

#define RAIL_FIELD 23

static struct weft_settings full = { .features = 0x8000000000000003,
				     .trailers = { 1, 2, 3 },
				     .keep_alive = true,
				     .wildcard = true,
				     .source = { { 9, 8 }, { 7, 6 } } };

static void add_rails(void)
{
	for (; full.rail_count < weft_count(full.rails); full.rail_count++)
		full.rails[full.rail_count] =
			(struct weft_rail_addr){ { { 1, (uint8_t)full.rail_count }, { 0, 1 } },
						 full.rail_count % 4 };
}

TestSuite(settings, .init = add_rails);

static void expect_full(const struct weft_settings *found)
{
	cr_expect(found->features == full.features && found->keep_alive && found->wildcard);
	cr_expect_arr_eq(&found->trailers, &full.trailers, sizeof(full.trailers));
	cr_expect_arr_eq(&found->source, &full.source, sizeof(full.source));
	cr_expect_eq(found->rail_count, full.rail_count);
	cr_expect_arr_eq(found->rails, full.rails, sizeof(full.rails));
}

Test(settings, a_later_release_may_add_fields_and_lengthen_them)
{
	const uint8_t later[] = { 0xff, 0x7f, 3, 0, 1, 2, 3, /* unknown */
				  3,    0,    2, 0, 9, 9 /* keep-alive, with a value */ };
	uint8_t bytes[sizeof(later) + WEFT_SETTINGS_SIZE];
	struct weft_settings found;

	memcpy(bytes, later, sizeof(later));
	cr_assert_eq(weft_settings_encode(&full, bytes + sizeof(later)), WEFT_SETTINGS_SIZE);
	cr_assert(weft_settings_decode(&found, bytes, sizeof(bytes)));
	expect_full(&found);
}

Test(settings, only_whole_fields_are_taken)
{
	const uint8_t short_features[] = { 1, 0, 4, 0, 1, 0, 0, 0 };
	uint8_t bytes[WEFT_SETTINGS_SIZE];
	struct weft_settings found;

	weft_settings_encode(&full, bytes);
	for (size_t size = 0; size <= sizeof(bytes); size++) {
		bool whole = size == 0 || size == 12 || size == 40 || size == 44 ||
			     (size >= 66 && (size - 66) % RAIL_FIELD == 0);

		cr_expect_eq(weft_settings_decode(&found, bytes, size), whole, "%zu bytes", size);
	}
	expect_full(&found);
	cr_expect_not(weft_settings_decode(&found, short_features, sizeof(short_features)));
}

Test(settings, rails_beyond_the_limit_or_without_a_port_are_skipped)
{
	uint8_t bytes[WEFT_SETTINGS_SIZE + RAIL_FIELD];
	struct weft_settings found;

	weft_settings_encode(&full, bytes);
	memcpy(bytes + WEFT_SETTINGS_SIZE, bytes + WEFT_SETTINGS_SIZE - RAIL_FIELD, RAIL_FIELD);
	cr_assert(weft_settings_decode(&found, bytes, sizeof(bytes)));
	expect_full(&found);
	full.rails[0].addr.port[1] = 0;
	cr_assert(weft_settings_decode(&found, bytes, weft_settings_encode(&full, bytes)));
	cr_expect_eq(found.rail_count, full.rail_count - 1);
}
