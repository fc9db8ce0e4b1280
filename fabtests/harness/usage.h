/* What a process costs, as the kernel sees it. */
#ifndef HARNESS_USAGE_H
#define HARNESS_USAGE_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct usage {
	size_t mapped, resident, pinned; /* bytes */
	unsigned descriptors;
	unsigned device_queues;   /* mappings of a verbs device */
	double processor;         /* seconds, of all threads */
	unsigned running_threads; /* those that run, or wait for a processor */
	size_t context_switches;  /* of all threads */

	unsigned shared_mappings; /* of the provider's memory files */
	size_t shared_resident;   /* the bytes of those that are in memory */
	/* Writable shared mappings of files that have a name, and so would outlast the process. */
	unsigned named_shared_files;
};

struct usage usage_of(pid_t process);

/* A sanitizer holds freed memory back and adds its own, so resident sizes say nothing. */
bool usage_is_distorted(void);

#endif
