/*
 * GPU memory for tests, from the stand-in driver or, with WEFT_TEST_GPU=real, from NVIDIA's.
 *
 * WEFT_TEST_GPU also moves the buffers of tests that know nothing of GPUs. With "standin" every
 * address that a fixture's calls are given is replaced by its twin on the GPU; see relocation.h.
 * With "real" or "managed" the API tests take their buffers from managed memory, of the real driver
 * or of the stand-in: a test must be able to read and write those itself.
 */
#ifndef SUPPORT_GPU_H
#define SUPPORT_GPU_H

#include <stdbool.h>

#include "gpu/standin.h"

enum gpu_mode {
	GPU_UNUSED,
	GPU_STANDIN,
	GPU_MANAGED,
	GPU_REAL,
};

enum gpu_mode gpu_mode(void);

/*
 * Loads the driver, so that the provider finds the same one. Returns the stand-in's state, or NULL
 * for the real driver. Fails the test if there is no GPU.
 */
struct standin *gpu_load(void);

/* Memory that the host cannot touch, unless it is managed. */
void *gpu_allocate(size_t size, bool managed);
void gpu_free(void *memory);
/* Either address may be the GPU's. The copy is complete when it returns. */
void gpu_copy(void *to, const void *from, size_t size);
/* Has the driver lock host memory for its copies, or undoes that. */
void gpu_lock_pages(void *host, size_t size, bool locks);
/* What cudaDeviceReset does. */
void gpu_reset(void);

#endif
