#include "buffers.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "backend.h"
#include "support/gpu.h"

#define GUARD 16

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

uint8_t *guarded_new(size_t size)
{
	uint8_t *memory = gpu_mode() >= GPU_MANAGED ? gpu_allocate(GUARD + size + GUARD, true)
						    : malloc(GUARD + size + GUARD);

	check(memory);
	memset(memory, BLANK, GUARD + size + GUARD);
	return memory + GUARD;
}

void guarded_free(uint8_t *memory, size_t size)
{
	check(is_blank(memory - GUARD, GUARD) && is_blank(memory + size, GUARD));
	(gpu_mode() >= GPU_MANAGED ? gpu_free : free)(memory - GUARD);
}
