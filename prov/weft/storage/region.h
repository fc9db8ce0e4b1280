/*
 * The application's memory regions. Their keys are ours and are checked here, because a bad key
 * would cost the core its connection. worker/domain.h says which locks must be held.
 */
#ifndef WEFT_REGION_H
#define WEFT_REGION_H

#include <sys/uio.h>

#include <rdma/fi_ext_weft.h>

#include "storage/counter.h"
#include "util/hash.h"
#include "wire/frame.h"

struct weft_region {
	struct weft_hash_node node;
	uint64_t key;
	uint64_t access;
	uint64_t origin; /* the address by which peers name its first byte */
	struct iovec memory;
	struct weft_counter *counter; /* of remote writes */
};

struct weft_region *weft_region_find(const struct weft_hash *regions, uint64_t key);
void weft_region_add(struct weft_hash *regions, struct weft_region *region);

/* Turns a peer's ranges into memory, if all of them permit all of access. */
enum fi_weft_cause weft_regions_resolve(const struct weft_hash *regions,
					const struct weft_range *ranges, size_t count,
					uint64_t access, struct iovec *iov);

/* Counts one remote write on the counter of each region that it touched. */
void weft_regions_count_write(const struct weft_hash *regions, const struct weft_range *ranges,
			      size_t count);

#endif
