/* What a process costs, as the kernel sees it. */
#ifndef HARNESS_USAGE_H
#define HARNESS_USAGE_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct usage {
	size_t resident, pinned; /* bytes */
	unsigned descriptors;
	unsigned device_queues; /* mappings of a verbs device */
	double processor;       /* seconds, of all threads */
};

struct usage usage_of(pid_t process);

/* A sanitizer holds freed memory back and adds its own, so resident sizes say nothing. */
bool usage_is_distorted(void);

#endif
