/*
 * All that weft_top knows is a JSON document, whether it has come from a look or from a file;
 * weft_top(1) has its keys. Neither source is trusted. So text is made printable as it comes in,
 * and a member that is missing or of another type reads as empty. Without memory the program ends.
 */
#ifndef TOP_DOCUMENT_H
#define TOP_DOCUMENT_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* The value of the key "weft_top". It changes only if a key gets another meaning. */
#define DOCUMENT_FORMAT 1

/* Visits the elements of the list that an object has under key. */
#define each_element(element, object, key)                                                 \
	for (size_t element##_index = 0, element##_go = 1; element##_go; element##_go = 0) \
		for (json_t *element##_list = json_object_get(object, key), *element;      \
		     ((element) = json_array_get(element##_list, element##_index));        \
		     element##_index++)

void *new_memory(size_t size) __attribute__((returns_nonnull));
/* Returns array, or a copy of it, with room for the element at index count. */
void *make_room(void *array, size_t count, size_t size) __attribute__((returns_nonnull));

/* A string in which each byte that is not printable ASCII has become \xNN. It may be cut short. */
json_t *printable(const char *bytes, size_t size);
/* Makes every string in the tree printable. */
void make_printable(json_t *tree);

const char *text_of(const json_t *object, const char *key);
/* Never negative, and small enough to be converted to an integer. */
double number_of(const json_t *object, const char *key);
/* Of a string such as "0x2a". */
uint64_t bits_of(const json_t *object, const char *key);
bool has(const json_t *object, const char *key);
/* Whether the member is this string. */
bool is(const json_t *object, const char *key, const char *text);
size_t length_of(const json_t *object, const char *key);
/* A counter or a gauge of a peer, a rail or an endpoint. */
double counter_of(const json_t *owner, const char *name);

void set_text(json_t *object, const char *key, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
void set_count(json_t *object, const char *key, double count);
/* The object or list under key, which is made if there is none. */
json_t *object_at(json_t *object, const char *key);
json_t *list_at(json_t *object, const char *key);

/* Sorts the list under key by compare, which gets two json_t *const *, and keeps the first few. */
void sort_list(json_t *object, const char *key, int (*compare)(const void *, const void *),
	       size_t most);

#endif
