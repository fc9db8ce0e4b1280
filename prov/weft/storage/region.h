/*
 * The application's memory regions. Their keys are ours and are checked here, because a core breaks
 * the connection over a bad key. worker/domain.h says which locks must be held.
 */
#ifndef WEFT_REGION_H
#define WEFT_REGION_H

#include <sys/uio.h>

#include <rdma/fi_ext_weft.h>

#include "gpu/gpu.h"
#include "storage/counter.h"
#include "util/hash.h"
#include "wire/frame.h"

struct weft_region {
	/*
	 * Its own descriptor. MPI libraries sometimes pass a descriptor where an array of one
	 * belongs, which then works too.
	 */
	void *self;
	struct weft_hash_node node;          /* in the domain's regions */
	struct weft_hash_node by_descriptor; /* in the domain's pinnable regions */
	uint64_t pinned_by;  /* the set of workers that may have pinned it; see worker/pin.h */
	uint64_t key;        /* by which peers name it */
	uint64_t access;     /* as given to fi_mr_reg */
	uint64_t origin;     /* the address by which peers name its first byte */
	struct iovec memory; /* the application's buffer */
	struct weft_counter *counter; /* counts remote writes; or NULL */
	struct weft_dmabuf dmabuf;
};

struct weft_region *weft_region_find(const struct weft_hash *regions, uint64_t key);
void weft_region_add(struct weft_hash *regions, struct weft_region *region);

/* The local memory that a peer's ranges name, with the region of each as its descriptor. */
struct weft_resolved {
	struct iovec iov[WEFT_IOV_LIMIT];
	void *desc[WEFT_IOV_LIMIT];
};

/*
 * Turns a peer's ranges into local memory. Returns FI_WEFT_OK, or the cause for the first
 * range with a bad key, bad bounds, or a region that lacks some bit of access.
 */
enum fi_weft_cause weft_regions_resolve(const struct weft_hash *regions,
					const struct weft_range *ranges, size_t count,
					uint64_t access, struct weft_resolved *memory);

/* Counts one remote write on the counter of each region that it touched. */
void weft_regions_count_write(const struct weft_hash *regions, const struct weft_range *ranges,
			      size_t count);

#endif
