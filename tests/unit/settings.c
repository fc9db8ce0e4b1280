/* The fields of a SETTINGS frame. */
#include "wire/settings.h"

#include <string.h>

#include <criterion/criterion.h>

static const struct weft_settings full = { .features = 0x8000000000000003,
					   .trailers = { 1, 2, 3 },
					   .keep_alive = true,
					   .wildcard = true,
					   .source = { { 9, 8 }, { 7, 6 } } };

static void expect_full(const struct weft_settings *found)
{
	cr_expect(found->features == full.features && found->keep_alive && found->wildcard);
	cr_expect_arr_eq(&found->trailers, &full.trailers, sizeof(full.trailers));
	cr_expect_arr_eq(&found->source, &full.source, sizeof(full.source));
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
		bool whole = size == 0 || size == 12 || size == 40 || size == 44 || size == 66;

		cr_expect_eq(weft_settings_decode(&found, bytes, size), whole, "%zu bytes", size);
	}
	expect_full(&found);
	cr_expect_not(weft_settings_decode(&found, short_features, sizeof(short_features)));
}
