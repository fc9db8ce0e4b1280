/*
 * The process's GPUs, and whose memory an address is. libfabric says "device memory" and FI_HMEM;
 * here a device is an RDMA card. No driver is loaded until FI_HMEM is asked for. Needs no lock.
 */
#ifndef WEFT_GPU_H
#define WEFT_GPU_H

#include <stdint.h>

#include "gpu/driver.h"

/* Where memory is. Zeroed, it means the host. */
struct weft_gpu {
	uint8_t driver; /* its place among the drivers, counted from 1 */
	uint8_t ordinal;
	bool migrates; /* the driver moves its pages, so no card may register them */
};

/* GPU memory that has been exported as a file, for a card to register. */
struct weft_dmabuf {
	int fd; /* our own; -1 if there is none */
	uint64_t offset;
};

/* Loads the drivers, the first time. Returns whether any GPU works. */
bool weft_gpus_load(void);
/* Whether a driver for this interface has been loaded, and works. */
bool weft_gpus_have(enum fi_hmem_iface iface);
/* Whether the process has a driver's library loaded, as one that has GPU buffers must. */
bool weft_gpus_are_in_use(void);
/* Asks the drivers that have been loaded. */
struct weft_gpu weft_gpu_locate(const void *address);

/* The result has no file descriptor if the driver cannot export that memory. */
struct weft_dmabuf weft_dmabuf_export(struct weft_gpu gpu, const void *memory, size_t size);
/* The copy has no file descriptor if the original has none, or if there is none to be had. */
struct weft_dmabuf weft_dmabuf_duplicate(struct weft_dmabuf dmabuf);
void weft_dmabuf_close(struct weft_dmabuf dmabuf);

const struct weft_gpu_driver *weft_gpu_driver(struct weft_gpu gpu);

static inline bool weft_gpu_is_same(struct weft_gpu one, struct weft_gpu other)
{
	return one.driver == other.driver && one.ordinal == other.ordinal;
}

#endif
