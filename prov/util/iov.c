#include "util/iov.h"

__attribute__((noinline)) void weft_iov_gather_parts(void *to, const struct iovec *iov,
						     size_t offset, size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		struct iovec run = weft_iov_at(iov, offset + done);

		part = weft_min(run.iov_len, size - done);
		memcpy((char *)to + done, run.iov_base, part);
	}
}

__attribute__((noinline)) void weft_iov_scatter_parts(const struct iovec *iov, size_t offset,
						      const void *from, size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		struct iovec run = weft_iov_at(iov, offset + done);

		part = weft_min(run.iov_len, size - done);
		memcpy(run.iov_base, (const char *)from + done, part);
	}
}
