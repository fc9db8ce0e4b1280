/*
 * The verbs core's registration cache, and when it must not be used. A stale entry moves the bytes
 * of pages that the program has long since given back, and nothing reports it.
 */
#ifndef WEFT_CACHE_H
#define WEFT_CACHE_H

#include <stdbool.h>
#include <stdint.h>

/* Private to libfabric: keeps a registration out of the cache. */
#define WEFT_MR_NOCACHE (1ULL << 60)

/* Whether the heap of this process can shrink without the cache being told. */
bool weft_cache_misses_heap(void);

/* The flags for registering memory at this address, in such a process. */
uint64_t weft_cache_flags(const void *address);

#endif
