#include "wire/look_format.h"

#include "wire/bytes.h"

#define WEFT_LOOK_MAGIC 0x4c57 /* "WL" */

void weft_look_header_write(const struct weft_look_header *header, uint8_t *bytes)
{
	weft_put(&bytes, WEFT_LOOK_MAGIC, 2);
	weft_put(&bytes, header->version, 1);
	weft_put(&bytes, header->kind, 1);
	weft_put(&bytes, header->step, 4);
	weft_put(&bytes, header->id, 8);
}

bool weft_look_header_read(struct weft_look_header *header, const uint8_t *bytes, size_t size)
{
	if (size < WEFT_LOOK_HEADER || weft_take(&bytes, 2) != WEFT_LOOK_MAGIC)
		return false;
	header->version = (uint8_t)weft_take(&bytes, 1);
	header->kind = (uint8_t)weft_take(&bytes, 1);
	header->step = (uint32_t)weft_take(&bytes, 4);
	header->id = weft_take(&bytes, 8);
	return true;
}

static bool weft_items_have_room(struct weft_items *items, size_t size)
{
	items->is_full |= size > (size_t)(items->end - items->cursor);
	return !items->is_full;
}

static void weft_items_put_text(struct weft_items *items, const char *text, size_t length)
{
	weft_put(&items->cursor, length, 1);
	items->cursor = mempcpy(items->cursor, text, length);
}

/* Writes all but the value. Returns false if the item does not fit. */
static bool weft_item_begin(struct weft_items *items, enum weft_item_type type, const char *name,
			    size_t value_size)
{
	size_t length = strnlen(name, UINT8_MAX);

	if (!weft_items_have_room(items, 2 + length + value_size))
		return false;
	weft_put(&items->cursor, type, 1);
	weft_items_put_text(items, name, length);
	return true;
}

static void weft_item_word(struct weft_items *items, enum weft_item_type type, const char *name,
			   uint64_t value)
{
	if (weft_item_begin(items, type, name, sizeof(value)))
		weft_put(&items->cursor, value, sizeof(value));
}

void weft_item_end(struct weft_items *items)
{
	if (weft_items_have_room(items, 1))
		weft_put(&items->cursor, WEFT_ITEM_END, 1);
}

void weft_item_group(struct weft_items *items, const char *name)
{
	weft_item_begin(items, WEFT_ITEM_GROUP, name, 0);
}

void weft_item_element(struct weft_items *items, const char *name)
{
	weft_item_begin(items, WEFT_ITEM_ELEMENT, name, 0);
}

void weft_item_flag(struct weft_items *items, const char *name, bool is_set)
{
	if (is_set)
		weft_item_begin(items, WEFT_ITEM_FLAG, name, 0);
}

void weft_item_number(struct weft_items *items, const char *name, uint64_t value)
{
	weft_item_word(items, WEFT_ITEM_NUMBER, name, value);
}

void weft_item_time(struct weft_items *items, const char *name, uint64_t nanoseconds)
{
	weft_item_word(items, WEFT_ITEM_TIME, name, nanoseconds);
}

void weft_item_bits(struct weft_items *items, const char *name, uint64_t value)
{
	weft_item_word(items, WEFT_ITEM_BITS, name, value);
}

void weft_item_text(struct weft_items *items, const char *name, const char *text)
{
	size_t length = strnlen(text, UINT8_MAX);

	if (weft_item_begin(items, WEFT_ITEM_TEXT, name, 1 + length))
		weft_items_put_text(items, text, length);
}
