/* Memory for plain arrays, and their growth. The owner of an array provides the locking. */
#ifndef WEFT_ARRAY_H
#define WEFT_ARRAY_H

#include <string.h>

#include "util/macros.h"
#include "util/os.h"

/* Arrays of this size or more are mapped directly, since malloc might keep the freed memory. */
#define WEFT_BULK_MIN ((size_t)64 << 10)

/* Memory, not zeroed, for an array that grows and shrinks with the load. NULL without memory. */
static inline void *weft_bulk_alloc(size_t bytes)
{
	return bytes < WEFT_BULK_MIN ? weft_os_alloc(bytes) : weft_os_map(weft_whole_pages(bytes));
}

/* bytes must be the size that was given to weft_bulk_alloc. */
static inline void weft_bulk_free(void *array, size_t bytes)
{
	if (bytes < WEFT_BULK_MIN)
		weft_os_free(array);
	else
		weft_os_unmap(array, weft_whole_pages(bytes));
}

/*
 * Returns a copy of array with room for at least wanted elements, the new ones zeroed, frees the
 * old one and updates *capacity. Returns NULL, with nothing changed, without memory.
 */
static inline void *weft_array_grow(void *array, size_t *capacity, size_t wanted, size_t size)
{
	size_t count = weft_max(weft_max(2 * *capacity, wanted), 16);
	void *grown = weft_os_zalloc(count * size);

	if (!grown)
		return NULL;
	if (array)
		memcpy(grown, array, *capacity * size);
	weft_os_free(array);
	*capacity = count;
	return grown;
}

#endif
