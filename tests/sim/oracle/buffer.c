#include "oracle/buffer.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "world/world.h"

/* A prime, so that no chunk which lands in the wrong place looks right. */
#define PERIOD 65521
#define SCRIBBLE 0xdd
#define SCRIBBLE_SIZE 4096

static const unsigned char *noise(void)
{
	static unsigned char bytes[PERIOD];
	static uint32_t state;

	for (size_t i = state ? PERIOD : 0; i < PERIOD; i++) {
		state = state * 1664525 + 1013904223;
		bytes[i] = state >> 24;
	}
	return bytes;
}

/* Points at the contents from offset on, and returns how many bytes of them lie together. */
static size_t contents(const uint32_t *stamp, size_t offset, const unsigned char **bytes)
{
	size_t phase = (offset + *stamp * 257ULL) % PERIOD;

	*bytes = offset < STAMP_SIZE ? (const unsigned char *)stamp + offset : noise() + phase;
	return offset < STAMP_SIZE ? STAMP_SIZE - offset : PERIOD - phase;
}

static bool walk(const struct buffer *buffer, uint32_t stamp, size_t length, bool filling)
{
	size_t offset = 0;

	for (const struct iovec *piece = buffer->pieces; offset < length; piece++) {
		for (size_t done = 0, run; done < piece->iov_len && offset < length; done += run) {
			unsigned char *place = (unsigned char *)piece->iov_base + done;
			const unsigned char *bytes;

			run = contents(&stamp, offset, &bytes);
			run = MIN(run, MIN(piece->iov_len - done, length - offset));
			offset += run;
			if (filling)
				memcpy(place, bytes, run);
			else if (memcmp(place, bytes, run))
				return false;
		}
	}
	return true;
}

/* Without a sanitizer, this makes a late read show as wrong contents. */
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
		piece->iov_len = !count            ? size
				 : sim_chance(500) ? sim_spread(size)
						   : sim_below(size);
		piece->iov_base = malloc(piece->iov_len ? piece->iov_len : 1);
		sim_check(piece->iov_base, "no memory for the simulator");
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
	walk(buffer, stamp, buffer->size, true);
}

bool buffer_holds(const struct buffer *buffer, uint32_t stamp, size_t length)
{
	return length <= buffer->size && walk(buffer, stamp, length, false);
}

uint32_t buffer_stamp(const struct buffer *buffer)
{
	uint32_t stamp = 0;
	size_t filled = 0;

	for (size_t i = 0; i < buffer->count; i++) {
		size_t run = MIN(buffer->pieces[i].iov_len, STAMP_SIZE - filled);

		memcpy((char *)&stamp + filled, buffer->pieces[i].iov_base, run);
		filled += run;
	}
	return stamp;
}
