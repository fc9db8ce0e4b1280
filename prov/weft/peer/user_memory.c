#include "peer/user_memory.h"

#include "worker/pin.h"

/* With FI_MR_HMEM, memory without a descriptor is the host's, and no driver need be asked. */
struct weft_gpu weft_user_locate(const struct weft_endpoint *endpoint, const void *address,
				 const void *desc)
{
	struct weft_gpu gpu = { 0 };

	if (endpoint->describes_gpus &&
	    (!desc || weft_pins_find_gpu(endpoint->worker->domain, desc, &gpu)))
		return gpu;
	weft_worker_defer_thread_cancel(endpoint->worker);
	return weft_gpu_locate(address);
}

static struct weft_gpu weft_user_locate_element(const struct weft_endpoint *endpoint,
						struct weft_user_memory memory, size_t index)
{
	return weft_user_locate(endpoint, memory.iov[index].iov_base,
				memory.desc ? memory.desc[index] : NULL);
}

__attribute__((noinline)) bool weft_user_is_on_gpu(const struct weft_endpoint *endpoint,
						   struct weft_user_memory memory, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (memory.iov[i].iov_len && weft_user_locate_element(endpoint, memory, i).driver)
			return true;
	}
	return false;
}

void weft_user_span(const struct weft_endpoint *endpoint, struct weft_user_memory memory,
		    size_t offset, size_t size, struct weft_gpu_span *span)
{
	span->count = 0;
	for (size_t i = 0; size; i++) {
		const struct iovec *element = &memory.iov[i];
		size_t skipped = weft_min(offset, element->iov_len);
		size_t taken = weft_min(element->iov_len - skipped, size);

		offset -= skipped;
		size -= taken;
		if (!taken)
			continue;
		span->runs[span->count] =
			(struct iovec){ (char *)element->iov_base + skipped, taken };
		span->gpus[span->count++] = weft_user_locate_element(endpoint, memory, i);
	}
}

__attribute__((noinline)) int weft_user_copy(const struct weft_endpoint *endpoint,
					     struct weft_user_memory memory, size_t offset,
					     void *host, size_t size,
					     enum weft_copy_direction direction)
{
	struct weft_gpu_span span;

	weft_user_span(endpoint, memory, offset, size, &span);
	return weft_copier_copy(endpoint->worker->copier, &span, host, direction);
}
