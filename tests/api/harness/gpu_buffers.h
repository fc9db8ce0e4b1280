/* Buffers that may be a GPU's own memory, which a test reaches only through the driver. */
#ifndef API_GPU_BUFFERS_H
#define API_GPU_BUFFERS_H

#include "support/gpu.h"
#include "test.h"

/* A node with FI_HMEM. */
#define GPU_NODE(...) (gpu_load(), NODE(.caps = FI_HMEM, __VA_ARGS__))

/* The stand-in's state. It skips the test on a real GPU, so it comes before anything is opened. */
struct standin *needs_standin(void);

/* Blank, and freed by buffer_free. */
uint8_t *buffer_new(size_t size, bool on_gpu);
void buffer_free(uint8_t *buffer, bool on_gpu);
/* Writes the part of a pattern that begins at offset. */
void buffer_write(void *buffer, size_t size, unsigned pattern, size_t offset);
/* Whether it holds that part in its first size bytes, and is blank for the next rest. */
bool buffer_has(const void *buffer, size_t size, unsigned pattern, size_t offset, size_t rest);

/* Registers memory for every access, by fi_mr_regattr with iface. */
struct region region_of(struct node *node, void *memory, size_t size, enum fi_hmem_iface iface);

#endif
