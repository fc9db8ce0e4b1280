/* The clock, processors and memory of this process. */
#ifndef BENCH_SYSTEM_H
#define BENCH_SYSTEM_H

#include <stddef.h>
#include <stdint.h>

enum {
	CACHE_LINE = 64
};

double now(void); /* in seconds */

/* Keeps the processor busy. */
void compute_for(double seconds);

/* Sorts the values, of which there is at least one. */
double median(double *values, size_t count);

/* The last two processors that this process may use; the same twice if there is only one. */
void choose_cpus(int cpus[2]);

/* Threads started later inherit the processor, as under an MPI launcher. Returns 0 or -1. */
int pin_to_cpu(int cpu);

/* In bytes; 0 if the kernel does not tell. */
uint64_t resident_memory(void);
uint64_t available_memory(void);

void raise_descriptor_limit(void);

#endif
