#include "pattern.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "backend.h"

/* A prime, so that a piece which lands a whole number of chunks away does not match. */
#define PERIOD 65521
#define GUARD 16

static uint8_t noise[PERIOD];

size_t protocol_size(size_t index)
{
	static const size_t sizes[PROTOCOLS] = { SMALL, INJECTABLE, MEDIUM, LARGE };

	return sizes[index % PROTOCOLS];
}

size_t huge_size(void)
{
	return (backend_has(BACKEND_SPEED) ? 8 * MIB : MIB) + 4099;
}

size_t next_size(size_t size)
{
	static const size_t thresholds[] = { 0, 256, 16 * KIB, 64 * KIB };

	for (size_t i = 0; i < COUNT_OF(thresholds); i++) {
		if (size <= thresholds[i])
			return MAX(size + 2, thresholds[i]) - 1;
	}
	if (size < LARGE)
		return LARGE;
	return size < huge_size() ? huge_size() : NO_MORE_SIZES;
}

unsigned draw(unsigned limit)
{
	static uint64_t state = 1;

	state = state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (unsigned)(state >> 33) % limit;
}

static void make_noise(void)
{
	for (size_t i = 0; i < PERIOD; i++)
		noise[i] = (uint8_t)draw(BLANK);
}

unsigned pattern_new(void)
{
	static atomic_uint last;

	return ++last;
}

/* The longest stretch of a pattern that lies in one piece. */
static const uint8_t *stretch(unsigned pattern, size_t offset, size_t *size)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	size_t start = (pattern * (size_t)7919 + offset) % PERIOD;

	pthread_once(&once, make_noise);
	*size = MIN(*size, PERIOD - start);
	return noise + start;
}

void pattern_fill(void *memory, size_t size, unsigned pattern, size_t offset)
{
	for (size_t done = 0; done < size;) {
		size_t step = size - done;
		const uint8_t *bytes = stretch(pattern, offset + done, &step);

		memcpy((uint8_t *)memory + done, bytes, step);
		done += step;
	}
}

bool pattern_matches(const void *memory, size_t size, unsigned pattern, size_t offset)
{
	for (size_t done = 0; done < size;) {
		size_t step = size - done;
		const uint8_t *bytes = stretch(pattern, offset + done, &step);

		if (memcmp((const uint8_t *)memory + done, bytes, step))
			return false;
		done += step;
	}
	return true;
}

bool is_blank(const void *memory, size_t size)
{
	const uint8_t *bytes = memory;

	return !size || (bytes[0] == BLANK && !memcmp(bytes, bytes + 1, size - 1));
}

uint8_t *guarded_new(size_t size)
{
	uint8_t *memory = malloc(GUARD + size + GUARD);

	check(memory);
	memset(memory, BLANK, GUARD + size + GUARD);
	return memory + GUARD;
}

void guarded_free(uint8_t *memory, size_t size)
{
	check(is_blank(memory - GUARD, GUARD) && is_blank(memory + size, GUARD));
	free(memory - GUARD);
}
