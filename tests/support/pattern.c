/*
 * The bytes are copied from a table of noise, a block at a time, which stays fast under the
 * sanitizers and in the emulated guest. A hash of pattern and block number picks the place.
 */
#include "pattern.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>

#include "random.h"

#define STAMP 8
#define BLOCK 4096
#define PLACES 65536
/* The number of values that a byte can have, since BLANK is left out. */
#define BASE 255

static uint8_t noise[PLACES + BLOCK], least_byte;

static uint8_t byte_of(unsigned digit)
{
	return (uint8_t)(BLANK + 1 + digit);
}

static void make_noise(void)
{
	for (size_t i = 0; i < sizeof(noise); i++)
		noise[i] = MAX(byte_of(random_hash(i) % BASE), least_byte);
}

/* Added to the next digit of a stamp, so that the leading zeros of a small number differ too. */
static unsigned salt(unsigned previous, size_t index)
{
	return (37 * previous + 101 * index) % BASE;
}

static void make_stamp(uint8_t *stamp, uint64_t pattern)
{
	for (size_t i = 0, digit = 0; i < STAMP; i++, pattern /= BASE) {
		digit = (pattern % BASE + salt(digit, i)) % BASE;
		stamp[i] = byte_of(digit);
	}
}

uint64_t pattern_identify(const void *memory, size_t size)
{
	uint64_t pattern = 0, weight = 1;

	for (size_t i = 0, previous = 0; i < MIN(size, STAMP); i++, weight *= BASE) {
		uint8_t digit = ((const uint8_t *)memory)[i] - byte_of(0);

		pattern += (digit + BASE - salt(previous, i)) % BASE * weight;
		previous = digit;
	}
	return pattern;
}

/* Returns the bytes from offset on, and lowers size to the number of them that are contiguous. */
static const uint8_t *next_run(uint64_t pattern, size_t offset, size_t *size, uint8_t *stamp)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (offset < STAMP) {
		make_stamp(stamp, pattern);
		*size = MIN(*size, STAMP - offset);
		return stamp + offset;
	}
	pthread_once(&once, make_noise);
	*size = MIN(*size, BLOCK - offset % BLOCK);
	return noise + random_hash(random_hash(pattern) + offset / BLOCK) % PLACES + offset % BLOCK;
}

void pattern_set_least_byte(uint8_t least)
{
	check(least < BLANK);
	least_byte = least;
}

unsigned pattern_new(void)
{
	static atomic_uint last;

	return ++last;
}

void pattern_fill(void *memory, size_t size, uint64_t pattern, size_t offset)
{
	uint8_t stamp[STAMP];

	for (size_t done = 0; done < size;) {
		size_t run = size - done;
		const uint8_t *bytes = next_run(pattern, offset + done, &run, stamp);

		memcpy((uint8_t *)memory + done, bytes, run);
		done += run;
	}
}

static size_t matching_length(const uint8_t *memory, size_t size, uint64_t pattern, size_t offset)
{
	uint8_t stamp[STAMP];

	for (size_t done = 0; done < size;) {
		size_t run = size - done;
		const uint8_t *bytes = next_run(pattern, offset + done, &run, stamp);

		if (memcmp(memory + done, bytes, run)) {
			while (--run && memory[done] == *bytes++)
				done++;
			return done;
		}
		done += run;
	}
	return size;
}

bool pattern_matches(const void *memory, size_t size, uint64_t pattern, size_t offset)
{
	return matching_length(memory, size, pattern, offset) == size;
}

void pattern_check_at(const char *place, const void *memory, size_t size, uint64_t pattern)
{
	size_t length = matching_length(memory, size, pattern, 0);

	if (length < size)
		fail_at(place, "byte %zu of %zu is not of pattern %#llx; the data begins as %#llx",
			length, size, (unsigned long long)pattern,
			(unsigned long long)pattern_identify(memory, size));
}

bool is_blank(const void *memory, size_t size)
{
	const uint8_t *bytes = memory;

	return !size || (bytes[0] == BLANK && !memcmp(bytes, bytes + 1, size - 1));
}
