#include "peer/user_memory.h"

__attribute__((noinline)) bool weft_user_is_on_gpu(const struct weft_endpoint *endpoint,
						   const struct iovec *iov, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (weft_user_locate(endpoint, &iov[i]).driver)
			return true;
	}
	return false;
}

void weft_user_span(const struct weft_endpoint *endpoint, const struct iovec *iov, size_t offset,
		    size_t size, struct weft_gpu_span *span)
{
	span->count = 0;
	for (size_t done = 0; done < size; done += span->runs[span->count++].iov_len) {
		struct iovec *run = &span->runs[span->count];

		*run = weft_iov_at(iov, offset + done);
		run->iov_len = weft_min(run->iov_len, size - done);
		span->gpus[span->count] = weft_user_locate(endpoint, run);
	}
}

__attribute__((noinline)) int weft_user_copy(const struct weft_endpoint *endpoint,
					     const struct iovec *iov, size_t offset, void *host,
					     size_t size, enum weft_copy_direction direction)
{
	struct weft_gpu_span span;

	weft_user_span(endpoint, iov, offset, size, &span);
	return weft_copier_copy(endpoint->worker->copier, &span, host, direction);
}
