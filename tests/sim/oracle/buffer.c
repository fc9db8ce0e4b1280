#include "oracle/buffer.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "support/pattern.h"
#include "world/world.h"

#define SCRIBBLE 0xdd
#define SCRIBBLE_SIZE 4096

/*
 * Overwrites both ends, so that a read after the free shows as wrong data even without a sanitizer.
 */
static void scribble(const struct iovec *piece)
{
	size_t size = MIN(piece->iov_len, SCRIBBLE_SIZE);

	memset(piece->iov_base, SCRIBBLE, size);
	memset((char *)piece->iov_base + piece->iov_len - size, SCRIBBLE, size);
	__asm__ volatile("" : : "r"(piece->iov_base) : "memory");
}

void buffer_open(struct buffer *buffer, size_t size, size_t count)
{
	*buffer = (struct buffer){ .count = count, .size = size };
	for (struct iovec *piece = buffer->pieces; count--; piece++) {
		piece->iov_len = !count                 ? size
				 : random_permille(500) ? random_spread(size)
							: random_below(size);
		piece->iov_base = malloc(piece->iov_len ? piece->iov_len : 1);
		require(piece->iov_base, "no memory for the simulator");
		scribble(piece);
		size -= piece->iov_len;
	}
}

void buffer_close(struct buffer *buffer)
{
	while (buffer->count) {
		scribble(&buffer->pieces[--buffer->count]);
		free(buffer->pieces[buffer->count].iov_base);
	}
}

void buffer_fill(struct buffer *buffer, uint32_t stamp)
{
	for (size_t i = 0, offset = 0; i < buffer->count; offset += buffer->pieces[i++].iov_len)
		pattern_fill(buffer->pieces[i].iov_base, buffer->pieces[i].iov_len, stamp, offset);
}

bool buffer_holds(const struct buffer *buffer, uint32_t stamp, size_t length)
{
	if (length > buffer->size)
		return false;
	for (size_t i = 0, offset = 0; offset < length; offset += buffer->pieces[i++].iov_len) {
		if (!pattern_matches(buffer->pieces[i].iov_base,
				     MIN(buffer->pieces[i].iov_len, length - offset), stamp,
				     offset))
			return false;
	}
	return true;
}

uint32_t buffer_stamp(const struct buffer *buffer)
{
	uint8_t bytes[STAMP_SIZE];
	size_t filled = 0;

	for (size_t i = 0; i < buffer->count; i++) {
		size_t run = MIN(buffer->pieces[i].iov_len, STAMP_SIZE - filled);

		memcpy(bytes + filled, buffer->pieces[i].iov_base, run);
		filled += run;
	}
	return (uint32_t)pattern_identify(bytes, filled);
}
