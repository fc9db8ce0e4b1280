#include "document.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "util/macros.h"

#define TEXT_MAX 1024
#define NUMBER_MAX 1e18

void *new_memory(size_t size)
{
	void *memory = calloc(1, weft_max(size, 1));

	if (!memory)
		errx(EXIT_FAILURE, "out of memory");
	return memory;
}

/* The capacity is always the next power of two. */
void *make_room(void *array, size_t count, size_t size)
{
	if (array && count & (count - 1))
		return array;
	array = reallocarray(array, weft_max(2 * count, 1), size);
	if (!array)
		errx(EXIT_FAILURE, "out of memory");
	return array;
}

json_t *printable(const char *bytes, size_t size)
{
	char text[TEXT_MAX + sizeof("\\xff")];
	size_t length = 0;

	for (size_t i = 0; i < size && length < TEXT_MAX; i++) {
		unsigned char byte = (unsigned char)bytes[i];

		if (byte >= ' ' && byte <= '~')
			text[length++] = (char)byte;
		else
			length += (size_t)sprintf(text + length, "\\x%02x", byte);
	}
	return json_stringn(text, length);
}

/* Jansson's parser bounds the depth. */
// NOLINTNEXTLINE(misc-no-recursion)
void make_printable(json_t *tree)
{
	const char *key;
	json_t *value;
	size_t index;

	if (json_is_string(tree)) {
		value = printable(json_string_value(tree), json_string_length(tree));
		json_string_set(tree, json_string_value(value));
		json_decref(value);
	}
	json_object_foreach (tree, key, value)
		make_printable(value);
	json_array_foreach (tree, index, value)
		make_printable(value);
}

const char *text_of(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text : "";
}

double number_of(const json_t *object, const char *key)
{
	double number = json_number_value(json_object_get(object, key));

	return number > 0 ? weft_min(number, NUMBER_MAX) : 0;
}

uint64_t bits_of(const json_t *object, const char *key)
{
	return strtoull(text_of(object, key), NULL, 16);
}

bool has(const json_t *object, const char *key)
{
	return json_object_get(object, key);
}

bool is(const json_t *object, const char *key, const char *text)
{
	return !strcmp(text_of(object, key), text);
}

size_t length_of(const json_t *object, const char *key)
{
	return json_array_size(json_object_get(object, key));
}

double counter_of(const json_t *owner, const char *name)
{
	return number_of(json_object_get(owner, "counters"), name) +
	       number_of(json_object_get(owner, "gauges"), name);
}

void set_text(json_t *object, const char *key, const char *format, ...)
{
	char text[TEXT_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	json_object_set_new(object, key, printable(text, strlen(text)));
}

void set_count(json_t *object, const char *key, double count)
{
	json_object_set_new(object, key, json_integer((json_int_t)weft_min(count, NUMBER_MAX)));
}

json_t *object_at(json_t *object, const char *key)
{
	if (!json_is_object(json_object_get(object, key)))
		json_object_set_new(object, key, json_object());
	return json_object_get(object, key);
}

json_t *list_at(json_t *object, const char *key)
{
	if (!json_is_array(json_object_get(object, key)))
		json_object_set_new(object, key, json_array());
	return json_object_get(object, key);
}

void sort_list(json_t *object, const char *key, int (*compare)(const void *, const void *),
	       size_t most)
{
	size_t count = length_of(object, key);
	json_t **elements = new_memory(count * sizeof(json_t *)), *sorted = json_array();

	each_element (element, object, key)
		elements[element_index] = element;
	qsort(elements, count, sizeof(json_t *), compare);
	for (size_t i = 0; i < weft_min(count, most); i++)
		json_array_append(sorted, elements[i]);
	json_object_set_new(object, key, sorted);
	free(elements);
}
