#include "payload.h"

#include <string.h>

#include "check.h"

#define STRIDE 0x9e3779b97f4a7c15ULL

struct stamp {
	uint32_t sequence;
	uint32_t sender;
	uint64_t checksum;
};

size_t payload_size(size_t size, uint32_t sequence)
{
	/* Around the cores' inline sizes and the eager limits, shuffled so that protocols mix. */
	static const size_t sizes[] = { 8,     65537, 0,     16384, 127, 262145,       1,  4096,
					65536, 129,   1000,  16383, 255, LARGEST_SIZE, 64, 16385,
					257,   9001,  65535, 40000, 17,  1048576,      200 };

	_Static_assert(COUNT_OF(sizes) == SIZE_COUNT, "SIZE_COUNT is the length of this table");
	return size == ALL_SIZES ? sizes[sequence % SIZE_COUNT] : size;
}

static uint64_t first_word(uint32_t sender, uint32_t sequence)
{
	uint64_t word = (((uint64_t)sender << 32 | sequence) + 1) * 0xd6e8feb86659fd93ULL;

	return word ^ word >> 29;
}

static size_t stamp_size(size_t size)
{
	return size < sizeof(struct stamp) ? size : sizeof(struct stamp);
}

void payload_fill(void *buffer, size_t size, uint32_t sender, uint32_t sequence)
{
	struct stamp stamp = { .sequence = sequence, .sender = sender };
	uint64_t word = first_word(sender, sequence);
	size_t offset = stamp_size(size);
	char *bytes = buffer;

	for (; offset + sizeof(word) <= size; offset += sizeof(word), word += STRIDE) {
		memcpy(bytes + offset, &word, sizeof(word));
		stamp.checksum += word;
	}
	memcpy(bytes + offset, &word, size - offset);
	memcpy(bytes, &stamp, stamp_size(size));
}

void payload_check(const void *buffer, size_t size, uint32_t sender, uint32_t sequence)
{
	struct stamp expected = { .sequence = sequence, .sender = sender }, found = { 0 };
	uint64_t word = first_word(sender, sequence);
	size_t offset = stamp_size(size);
	const char *bytes = buffer;

	memcpy(&found, bytes, stamp_size(size));
	for (; offset + sizeof(word) <= size; offset += sizeof(word), word += STRIDE) {
		if (memcmp(bytes + offset, &word, sizeof(word)) != 0)
			break;
		expected.checksum += word;
	}
	require(size - offset < sizeof(word) && !memcmp(bytes + offset, &word, size - offset) &&
			!memcmp(&found, &expected, stamp_size(size)),
		"payload %u from %u (%zu bytes) is stamped %u from %u, and is right up to byte %zu",
		sequence, sender, size, found.sequence, found.sender, offset);
}
