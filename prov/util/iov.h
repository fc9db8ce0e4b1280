/* Copies to and from I/O vectors. Callers keep offset and size within the vector. Needs no lock. */
#ifndef WEFT_IOV_H
#define WEFT_IOV_H

#include <stdint.h>
#include <string.h>
#include <sys/uio.h>

#include "util/macros.h"

/* memcpy that allows NULL with size 0, and saves the call for the commonest small sizes. */
static inline void weft_copy(void *to, const void *from, size_t size)
{
	if (__builtin_expect(size - 8 <= 8, 1)) {
		memcpy(to, from, 8);
		memcpy((char *)to + size - 8, (const char *)from + size - 8, 8);
	} else if (size) {
		memcpy(to, from, size);
	}
}

/* A vector of one element, with its memory descriptor. */
struct weft_element {
	struct iovec iov;
	void *desc;
};

/*
 * Moves a vector of one element, and its descriptors if they are not NULL, into element. A slow
 * path that is given this copy lets the compiler keep the original in registers.
 */
static weft_inline void weft_element_adopt(struct weft_element *element, const struct iovec **iov,
					   void *const **desc, size_t count)
{
	if (count != 1)
		return;
	*element = (struct weft_element){ **iov, *desc ? **desc : NULL };
	*iov = &element->iov;
	*desc = &element->desc;
}

/* The total length of a vector, or SIZE_MAX if the sum overflows. */
static inline size_t weft_iov_size(const struct iovec *iov, size_t count)
{
	size_t size = 0;

	for (size_t i = 0; i < count; i++) {
		if (__builtin_add_overflow(size, iov[i].iov_len, &size))
			return SIZE_MAX;
	}
	return size;
}

/* The contiguous run that starts at offset, which must lie before the vector's end. */
static inline struct iovec weft_iov_at(const struct iovec *iov, size_t offset)
{
	for (; offset >= iov->iov_len; iov++)
		offset -= iov->iov_len;
	return (struct iovec){ (char *)iov->iov_base + offset, iov->iov_len - offset };
}

/* The slow paths of gather and scatter, for bytes that are not all in the first element. */
void weft_iov_gather_parts(void *to, const struct iovec *iov, size_t offset, size_t size);
void weft_iov_scatter_parts(const struct iovec *iov, size_t offset, const void *from, size_t size);

static weft_inline void weft_iov_gather(void *to, const struct iovec *iov, size_t offset,
					size_t size)
{
	if (weft_likely(size && offset + size <= iov->iov_len))
		weft_copy(to, (const char *)iov->iov_base + offset, size);
	else if (size)
		weft_iov_gather_parts(to, iov, offset, size);
}

/* Gathers a whole vector, of size bytes. */
static weft_inline void weft_iov_gather_all(void *to, const struct iovec *iov, size_t count,
					    size_t size)
{
	if (weft_likely(count == 1))
		weft_copy(to, iov->iov_base, size);
	else
		weft_iov_gather(to, iov, 0, size);
}

static inline void weft_iov_scatter(const struct iovec *iov, size_t offset, const void *from,
				    size_t size)
{
	if (weft_likely(size && offset + size <= iov->iov_len))
		weft_copy((char *)iov->iov_base + offset, from, size);
	else if (size)
		weft_iov_scatter_parts(iov, offset, from, size);
}

/*
 * Cuts the vector to size bytes, and drops its empty elements together with their descriptors.
 * Returns the number left.
 */
static inline size_t weft_iov_trim(struct iovec *iov, void **desc, size_t count, size_t size)
{
	size_t kept = 0;

	for (size_t i = 0; i < count && size; i++) {
		if (!iov[i].iov_len)
			continue;
		iov[kept] = (struct iovec){ iov[i].iov_base, weft_min(iov[i].iov_len, size) };
		desc[kept] = desc[i];
		size -= iov[kept++].iov_len;
	}
	return kept;
}

#endif
