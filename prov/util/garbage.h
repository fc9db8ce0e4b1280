/*
 * Pages that a pool or a heap has let go of, but that are still mapped. Unmapping is slow, so the
 * owner collects them under its lock and frees them after releasing it.
 */
#ifndef WEFT_GARBAGE_H
#define WEFT_GARBAGE_H

#include "util/os.h"

/* Overwrites the start of the pages that it describes. */
struct weft_garbage {
	struct weft_garbage *next;
	size_t bytes;
	void (*detach)(void *handle); /* undoes a registration of the pages; or NULL */
	void *handle;
};

static inline void weft_garbage_add(struct weft_garbage **list, void *pages, size_t bytes,
				    void (*detach)(void *handle), void *handle)
{
	struct weft_garbage *garbage = pages;

	*garbage = (struct weft_garbage){ *list, bytes, detach, handle };
	*list = garbage;
}

static inline void weft_garbage_free(struct weft_garbage *list)
{
	while (list) {
		struct weft_garbage *garbage = list;

		list = garbage->next;
		if (garbage->detach)
			garbage->detach(garbage->handle);
		weft_os_unmap(garbage, garbage->bytes);
	}
}

#endif
