/*
 * All that the provider needs of a GPU vendor's driver. To add one, fill in this table in a file
 * beside cuda.c, and list it in gpu.c. Any thread may call these, and they may be cancellation
 * points.
 */
#ifndef WEFT_DRIVER_H
#define WEFT_DRIVER_H

#include <stdbool.h>
#include <stddef.h>

#include <rdma/fi_domain.h>

/* What a fence's test returns while its copies are under way. No driver's error has this value. */
#define WEFT_GPU_BUSY (-1)

/* A function that returns int returns 0 or the driver's own error, unless it says otherwise. */
struct weft_gpu_driver {
	enum fi_hmem_iface iface;
	const char *name; /* as FI_HMEM spells it */

	/* Whether something else in the process has loaded the driver's library. */
	bool (*is_in_use)(void);
	/* Called once. Returns how many GPUs work; if none, it logs why. */
	unsigned (*load)(void);
	const char *(*describe)(int error);

	/*
	 * Sets the ordinal of the GPU in whose memory the address lies, or -1 for the host. Memory
	 * that migrates between the two counts as the GPU's, and sets migrates.
	 */
	int (*locate)(const void *address, int *ordinal, bool *migrates);
	/* Makes a dmabuf of whole pages of a GPU's memory. The caller closes fd. */
	int (*export_pages)(unsigned ordinal, const void *pages, size_t size, int *fd);

	/* A stream makes copies in order. It never waits for the application's work on the GPU. */
	int (*open_stream)(unsigned ordinal, void **stream);
	void (*close_stream)(void *stream);
	/* Starts a copy between the stream's GPU and the host, in either direction. */
	int (*copy)(void *stream, void *to, const void *from, size_t size);
	/* Waits for all of the stream's copies. */
	int (*drain)(void *stream);

	/* A fence follows the copies that the stream has now. */
	int (*open_fence)(void *stream, void **fence);
	/* May also return WEFT_GPU_BUSY. */
	int (*test_fence)(void *stream, void *fence);
	void (*close_fence)(void *stream, void *fence);

	/* Locks host pages for all of its GPUs, so that copies need no processor. */
	int (*lock_pages)(void *stream, void *pages, size_t size);
	void (*unlock_pages)(void *stream, void *pages);
};

extern const struct weft_gpu_driver weft_cuda;

#endif
