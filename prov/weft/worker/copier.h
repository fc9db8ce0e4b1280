/*
 * A worker's copies to and from GPU memory. A short one is waited for. A long one goes through a
 * bounce buffer in locked host pages, and ends in a later poll.
 *
 * The copier stands in the worker's list of transports, as one that reaches nobody. So it is
 * polled, armed and trimmed with them, and a worker without FI_HMEM never looks for it.
 */
#ifndef WEFT_COPIER_H
#define WEFT_COPIER_H

#include "worker/bounce.h"

/* Part of an application's vector, with the place of each of its runs. */
struct weft_gpu_span {
	size_t count;
	struct iovec runs[WEFT_IOV_LIMIT];
	struct weft_gpu gpus[WEFT_IOV_LIMIT];
};

enum weft_copy_direction {
	WEFT_TO_HOST,
	WEFT_TO_GPU,
};

/* Gives the worker its copier, unless it has one. Returns 0 or -FI_ENOMEM. */
int weft_copier_open(struct weft_worker *worker);

/* Copies between a span and host memory, and waits for that. Returns a cause. */
int weft_copier_copy(struct weft_copier *copier, const struct weft_gpu_span *span, void *host,
		     enum weft_copy_direction direction);

/* Whether so many buffers are in use that each peer must make do with one. copier may be NULL. */
bool weft_copier_is_strained(const struct weft_copier *copier);

/* A buffer for up to WEFT_BOUNCE_MAX bytes. NULL without memory. */
struct weft_bounce *weft_bounce_get(struct weft_copier *copier, size_t size);
/* Starts a copy between the buffer and a span. A later poll calls copied, with 0 or a cause. */
void weft_bounce_copy(struct weft_bounce *bounce, const struct weft_gpu_span *span,
		      enum weft_copy_direction direction, void (*copied)(void *owner, int cause),
		      void *owner);
/* Gives the buffer back. A copy that is under way is waited for, and not reported. */
void weft_bounce_put(struct weft_bounce *bounce);

#endif
