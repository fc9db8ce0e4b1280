/* What the modules under test take from the system and from libfabric, counted and able to fail. */
#ifndef UNIT_FAKES_H
#define UNIT_FAKES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Criterion gives each test a process, so every test finds this zeroed. */
extern struct fakes {
	bool out_of_memory;
	size_t allocations, live_blocks, mapped_bytes;
	size_t log_lines;
	char last_line[1024];
	size_t definitions;
	char defined[32][64];
} fakes;

/* The same sequence in every run. */
uint64_t next_random(void);

static inline size_t random_below(size_t limit)
{
	return next_random() % limit;
}

#endif
