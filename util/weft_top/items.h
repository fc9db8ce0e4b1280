/* Reads the items of a look, which wire/look_format.h describes. */
#ifndef TOP_ITEMS_H
#define TOP_ITEMS_H

#include "document.h"

/* The object that the bytes make up, or NULL if they are malformed. Times become seconds. */
json_t *items_read(const uint8_t *bytes, size_t size);

#endif
