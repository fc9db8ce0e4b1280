#include "items.h"

#include <inttypes.h>

#include "util/macros.h"
#include "wire/bytes.h"
#include "wire/look_format.h"

#define DEPTH_MAX 8

struct reader {
	const uint8_t *cursor, *end;
	json_t *open[DEPTH_MAX]; /* the objects that have begun and not ended, outermost first */
	size_t depth;            /* the index of the innermost */
};

/* Reads a length and so many bytes. NULL if they are not there. */
static const char *take_text(struct reader *reader, size_t *length)
{
	if (reader->cursor == reader->end)
		return NULL;
	*length = *reader->cursor++;
	if (*length > (size_t)(reader->end - reader->cursor))
		return NULL;
	reader->cursor += *length;
	return (const char *)reader->cursor - *length;
}

/* A name may become part of a metric's, so it has few kinds of character. */
static bool take_name(struct reader *reader, char name[UINT8_MAX + 1])
{
	size_t length;
	const char *text = take_text(reader, &length);

	if (!text || !length)
		return false;
	memcpy(name, text, length);
	name[length] = '\0';
	return strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_") == length;
}

static json_t *take_word(struct reader *reader, enum weft_item_type type)
{
	uint64_t word;

	if ((size_t)(reader->end - reader->cursor) < sizeof(word))
		return NULL;
	word = weft_take(&reader->cursor, sizeof(word));
	if (type == WEFT_ITEM_BITS)
		return json_sprintf("0x%" PRIx64, word);
	if (type == WEFT_ITEM_TIME)
		return json_real((double)(word - word % 1000) / 1e9);
	return json_integer((json_int_t)weft_min(word, INT64_MAX));
}

static json_t *take_value(struct reader *reader, enum weft_item_type type)
{
	const char *text;
	size_t length;

	switch (type) {
	case WEFT_ITEM_GROUP:
	case WEFT_ITEM_ELEMENT:
		return reader->depth + 1 < DEPTH_MAX ? json_object() : NULL;
	case WEFT_ITEM_FLAG:
		return json_true();
	case WEFT_ITEM_NUMBER:
	case WEFT_ITEM_TIME:
	case WEFT_ITEM_BITS:
		return take_word(reader, type);
	case WEFT_ITEM_TEXT:
		text = take_text(reader, &length);
		return text ? printable(text, length) : NULL;
	default:
		return NULL;
	}
}

static bool take_item(struct reader *reader)
{
	enum weft_item_type type = *reader->cursor++;
	json_t *owner = reader->open[reader->depth], *value;
	char name[UINT8_MAX + 1];

	if (type == WEFT_ITEM_END) {
		if (!reader->depth)
			return false;
		reader->depth--;
		return true;
	}
	value = take_name(reader, name) ? take_value(reader, type) : NULL;
	if (!value)
		return false;
	if (json_is_object(value))
		reader->open[++reader->depth] = value;
	if (type == WEFT_ITEM_ELEMENT)
		json_array_append_new(list_at(owner, name), value);
	else
		json_object_set_new(owner, name, value);
	return true;
}

json_t *items_read(const uint8_t *bytes, size_t size)
{
	struct reader reader = { .cursor = bytes, .end = bytes + size, .open = { json_object() } };
	bool is_sound = true;

	while (is_sound && reader.cursor < reader.end)
		is_sound = take_item(&reader);
	if (is_sound && !reader.depth)
		return reader.open[0];
	json_decref(reader.open[0]);
	return NULL;
}
