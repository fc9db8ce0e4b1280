/*
 * The pseudo-provider "hardware": what two processors and their memory can do with no software in
 * the way. It runs in one process, and calls nothing in libfabric.
 */
#ifndef BENCH_HARDWARE_H
#define BENCH_HARDWARE_H

#include "side.h"

#define HARDWARE_PROVIDER "hardware"

/* It has a bandwidth at every size, a latency at sizes that fit a cache line, and nothing else. */
bool hardware_has_figure(const struct test *test, uint64_t step);

/* Stands in for the body of the job's test. */
void hardware_run(struct side *side, uint64_t size);

#endif
