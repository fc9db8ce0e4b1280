/* Growth of plain arrays. */
#ifndef WEFT_ARRAY_H
#define WEFT_ARRAY_H

#include <string.h>

#include "util/macros.h"
#include "util/os.h"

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
