/* The message sizes that cases cycle through. */
#ifndef HARNESS_SIZES_H
#define HARNESS_SIZES_H

#include "support/check.h"

/* In place of a size: each sequence number takes the next of all the sizes that matter. */
#define ALL_SIZES SIZE_MAX
#define SIZE_COUNT 23
#define LARGEST_SIZE (3 * 1024 * 1024 + 5)

static inline size_t payload_size(size_t size, uint32_t sequence)
{
	/* Around the cores' inline sizes and the eager limits, shuffled so that protocols mix. */
	static const size_t sizes[] = { 8,     65537, 0,     16384, 127, 262145,       1,  4096,
					65536, 129,   1000,  16383, 255, LARGEST_SIZE, 64, 16385,
					257,   9001,  65535, 40000, 17,  1048576,      200 };

	_Static_assert(COUNT_OF(sizes) == SIZE_COUNT, "SIZE_COUNT is the length of this table");
	return size == ALL_SIZES ? sizes[sequence % SIZE_COUNT] : size;
}

#endif
