/*
 * Registered memory: the application's, and the slabs of a core's pools. Over verbs it is pinned,
 * and counts against the process's limit on locked memory.
 */
#ifndef WEFT_CORE_MEMORY_H
#define WEFT_CORE_MEMORY_H

#include "transport/core/core.h"

/* See register_memory and deregister_memory in struct weft_transport_ops. */
void *weft_core_register(struct weft_transport *transport, uint32_t link,
			 const struct iovec *memory, uint64_t access, struct weft_range *range);
void *weft_core_register_gpu(struct weft_transport *transport, const struct iovec *memory,
			     struct weft_gpu gpu, const struct weft_dmabuf *given, uint64_t access,
			     struct weft_range *range);
void weft_core_deregister(void *mr);

/* The transport's limits must have been filled in. */
void weft_core_init_pools(struct weft_core *core);

#endif
