#include "world/world.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "world/process.h"

struct sim_kept {
	struct sim_kept *next;
	max_align_t memory[];
};

static struct sim_kept *kept;

void sim_world_open(uint64_t seed, const char *replay, ...)
{
	char text[200];
	va_list arguments;

	va_start(arguments, replay);
	vsnprintf(text, sizeof(text), replay, arguments);
	va_end(arguments);
	sim_report_open(text);
	sim_newest_host = NULL;
	sim_newest_process = NULL;
	sim_clock_reset();
	random_seed(seed);
}

void sim_world_close(void)
{
	while (kept) {
		struct sim_kept *next = kept->next;

		free(kept);
		kept = next;
	}
	sim_report_close();
}

void *sim_keep(size_t size)
{
	struct sim_kept *block = allocate(sizeof(*block) + size);

	block->next = kept;
	kept = block;
	return block->memory;
}

void *sim_grow(void *array, size_t count, size_t size)
{
	if (count & (count - 1))
		return array;
	array = reallocarray(array, 2 * count + 1, size);
	require(array, "no memory for the simulator");
	return array;
}
