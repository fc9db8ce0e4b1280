#include "wire/settings.h"

#include "wire/bytes.h"

/* A field starts with its type and the size of its value, 2 bytes each. */
#define WEFT_FIELD_HEAD 4

enum weft_field {
	WEFT_FIELD_FEATURES = 1,
	WEFT_FIELD_TRAILERS,
	WEFT_FIELD_KEEP_ALIVE,
	WEFT_FIELD_SOURCE,
	WEFT_FIELD_RAIL, /* one for each further rail */
	WEFT_FIELDS,
};

/* The minimum size of each value: a later release may append to it. */
static const size_t weft_field_sizes[WEFT_FIELDS] = {
	[WEFT_FIELD_FEATURES] = 8,
	[WEFT_FIELD_TRAILERS] = 24,
	[WEFT_FIELD_SOURCE] = sizeof(struct weft_addr),
	[WEFT_FIELD_RAIL] = sizeof(struct weft_rail_addr),
};

static void weft_field_begin(uint8_t **cursor, enum weft_field field)
{
	weft_put(cursor, field, 2);
	weft_put(cursor, weft_field_sizes[field], 2);
}

size_t weft_settings_encode(const struct weft_settings *settings, uint8_t bytes[WEFT_SETTINGS_SIZE])
{
	uint8_t *cursor = bytes;

	weft_field_begin(&cursor, WEFT_FIELD_FEATURES);
	weft_put(&cursor, settings->features, 8);
	if (settings->trailers.seed) {
		weft_field_begin(&cursor, WEFT_FIELD_TRAILERS);
		weft_put(&cursor, settings->trailers.addr, 8);
		weft_put(&cursor, settings->trailers.key, 8);
		weft_put(&cursor, settings->trailers.seed, 8);
	}
	if (settings->keep_alive)
		weft_field_begin(&cursor, WEFT_FIELD_KEEP_ALIVE);
	if (settings->wildcard) {
		weft_field_begin(&cursor, WEFT_FIELD_SOURCE);
		memcpy(cursor, &settings->source, sizeof(settings->source));
		cursor += sizeof(settings->source);
	}
	for (size_t i = 0; i < settings->rail_count; i++) {
		weft_field_begin(&cursor, WEFT_FIELD_RAIL);
		memcpy(cursor, &settings->rails[i], sizeof(settings->rails[i]));
		cursor += sizeof(settings->rails[i]);
	}
	return (size_t)(cursor - bytes);
}

/* Rails that we have no room for, or could not dial, are skipped. */
static void weft_field_decode_rail(struct weft_settings *settings, const uint8_t *value)
{
	struct weft_rail_addr rail;

	memcpy(&rail, value, sizeof(rail));
	if (settings->rail_count < WEFT_RAILS_MAX - 1 && weft_rail_addr_is_sound(&rail))
		settings->rails[settings->rail_count++] = rail;
}

static void weft_field_decode(struct weft_settings *settings, uint64_t field, const uint8_t *value)
{
	switch (field) {
	case WEFT_FIELD_FEATURES:
		settings->features = weft_take(&value, 8);
		break;
	case WEFT_FIELD_TRAILERS:
		settings->trailers.addr = weft_take(&value, 8);
		settings->trailers.key = weft_take(&value, 8);
		settings->trailers.seed = weft_take(&value, 8);
		break;
	case WEFT_FIELD_KEEP_ALIVE:
		settings->keep_alive = true;
		break;
	case WEFT_FIELD_SOURCE:
		settings->wildcard = true;
		memcpy(&settings->source, value, sizeof(settings->source));
		break;
	case WEFT_FIELD_RAIL:
		weft_field_decode_rail(settings, value);
		break;
	default:
		break;
	}
}

bool weft_settings_decode(struct weft_settings *settings, const uint8_t *bytes, size_t size)
{
	*settings = (struct weft_settings){ 0 };
	while (size >= WEFT_FIELD_HEAD) {
		uint64_t field = weft_take(&bytes, 2), length = weft_take(&bytes, 2);

		size -= WEFT_FIELD_HEAD;
		if (length > size || (field < WEFT_FIELDS && length < weft_field_sizes[field]))
			return false;
		weft_field_decode(settings, field, bytes);
		bytes += length;
		size -= length;
	}
	return !size;
}
