/* A worker's bounce buffers: host pages, locked for the GPUs, that long transfers pass through. */
#ifndef WEFT_BOUNCE_H
#define WEFT_BOUNCE_H

#include "storage/region.h"
#include "worker/worker.h"

#define WEFT_BOUNCE_MAX ((size_t)1 << 20)
/* They come in this many sizes, each twice the one before. */
#define WEFT_BOUNCE_CLASSES 5

struct weft_gpu_stream;

struct weft_bounce {
	struct weft_region region; /* its room; as a descriptor, it gives that a lasting pin */
	struct iovec pages;
	struct weft_list node; /* in a list of its pool's, or of the copier's */
	struct weft_bounce_pool *pool;
	bool was_used; /* since the last trim */
	/* The driver that has locked its pages, or NULL; and the stream that it was given. */
	const struct weft_gpu_driver *locker;
	void *locker_stream;

	/* While it is being copied; see worker/copier.h. */
	struct weft_gpu_stream *stream; /* NULL if the copy is over, and has yet to be reported */
	void *fence;
	int cause;
	void *owner;
	void (*copied)(void *owner, int cause);
};

struct weft_bounce_pool {
	struct weft_worker *worker;
	struct weft_list idle[WEFT_BOUNCE_CLASSES]; /* the last to be used comes last */
	size_t busy_bytes;                          /* in the buffers that have been taken */

	/*
	 * Unlocking pages may wait for the GPU's running kernels, and those may wait for our
	 * progress. So a thread of its own frees the buffers that have been trimmed.
	 */
	struct weft_list trimmed; /* that thread's, while it runs */
	pthread_t thread;
	bool has_thread;
	atomic_bool thread_is_done;
};

void weft_bounce_pool_init(struct weft_bounce_pool *pool, struct weft_worker *worker);
/* Starts to free the buffers that were idle since the last call. Returns whether to call again. */
bool weft_bounce_pool_trim(struct weft_bounce_pool *pool);
/* The streams through which buffers were locked must still be open, and so must the transports. */
void weft_bounce_pool_fini(struct weft_bounce_pool *pool);

/* A buffer for up to WEFT_BOUNCE_MAX bytes, as yet perhaps unlocked. NULL without memory. */
struct weft_bounce *weft_bounce_take(struct weft_bounce_pool *pool, size_t size);
void weft_bounce_return(struct weft_bounce *bounce);

#endif
