/*
 * Copies to and from the application's memory. With FI_HMEM any element of a vector may be on a
 * GPU, where the host must not touch it, and a copy can fail.
 *
 * The driver is asked where each element is, even with FI_MR_HMEM: Open MPI and MPICH both pass
 * some GPU buffers without the descriptor that it demands.
 */
#ifndef WEFT_USER_MEMORY_H
#define WEFT_USER_MEMORY_H

#include "peer/endpoint.h"
#include "util/iov.h"
#include "worker/copier.h"

/* Where an element is. The endpoint must have FI_HMEM. */
static inline struct weft_gpu weft_user_locate(const struct weft_endpoint *endpoint,
					       const struct iovec *element)
{
	weft_worker_defer_thread_cancel(endpoint->worker);
	return element->iov_len ? weft_gpu_locate(element->iov_base) : (struct weft_gpu){ 0 };
}

/* Whether any element is on a GPU. The endpoint must have FI_HMEM. */
bool weft_user_is_on_gpu(const struct weft_endpoint *endpoint, const struct iovec *iov,
			 size_t count);
/* Fills in the span of size bytes that begins at offset. */
void weft_user_span(const struct weft_endpoint *endpoint, const struct iovec *iov, size_t offset,
		    size_t size, struct weft_gpu_span *span);

/* The slow path of gather and scatter. */
int weft_user_copy(const struct weft_endpoint *endpoint, const struct iovec *iov, size_t offset,
		   void *host, size_t size, enum weft_copy_direction direction);

/* As weft_iov_gather, but returns a cause. */
static inline int weft_user_gather(const struct weft_endpoint *endpoint, void *to,
				   const struct iovec *iov, size_t offset, size_t size)
{
	if (weft_unlikely(endpoint->uses_gpus))
		return weft_user_copy(endpoint, iov, offset, to, size, WEFT_TO_HOST);
	weft_iov_gather(to, iov, offset, size);
	return 0;
}

/* As weft_iov_scatter, but returns a cause. */
static inline int weft_user_scatter(const struct weft_endpoint *endpoint, const struct iovec *iov,
				    size_t offset, const void *from, size_t size)
{
	if (weft_unlikely(endpoint->uses_gpus))
		return weft_user_copy(endpoint, iov, offset, (void *)from, size, WEFT_TO_GPU);
	weft_iov_scatter(iov, offset, from, size);
	return 0;
}

#endif
