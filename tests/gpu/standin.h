/*
 * The stand-in for NVIDIA's driver, libcuda.so.1. A GPU address is a host address with one more
 * bit set, so any buffer has a twin on the GPU, and a host that touches the twin faults.
 */
#ifndef GPU_STANDIN_H
#define GPU_STANDIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define STANDIN_GPUS 2
/* The bit that makes an address the first GPU's. The second has the next lower one as well. */
#define STANDIN_BIT ((uintptr_t)1 << 55)
#define STANDIN_SECOND_BIT (STANDIN_BIT >> 1)

static inline void *standin_twin(const void *host, unsigned gpu)
{
	return (void *)((uintptr_t)host | STANDIN_BIT | (gpu ? STANDIN_SECOND_BIT : 0));
}

/* The host memory behind an address of either kind. */
static inline void *standin_backing(const void *address)
{
	return (void *)((uintptr_t)address & ~(STANDIN_BIT | STANDIN_SECOND_BIT));
}

/* The library exports one as "standin". Tests use it while no transfer is under way. */
struct standin {
	/* A copy fails if it touches this GPU address. */
	const void *broken;
	/* As after the driver's exit handler: it answers no question, and makes no copy. */
	bool is_shut_down;
	/* Unlocking waits for as long as this is set, as for a kernel; and counts the threads that
	 * do. */
	_Atomic bool kernel_runs;
	_Atomic size_t unlocking;

	_Atomic size_t questions;    /* of where an address is */
	_Atomic size_t locked_bytes; /* single pages aside */
	_Atomic size_t handles, exports;
	/* What has been copied between a GPU and locked pages, and between a GPU and other memory.
	 */
	_Atomic size_t locked_copied, pageable_copied;
	_Atomic size_t most_queued; /* the most copies that one stream has had at once */
};

#endif
