/*
 * What an RDMA device allows, and how its queues are sized: so that they cannot overrun, and fit
 * the limit on locked memory. Needs no lock.
 */
#ifndef WEFT_DEVICE_H
#define WEFT_DEVICE_H

#include "discovery/traits.h"

/* A smaller shared receive context would serve fewer links than their own buffers do. */
#define WEFT_SRX_LEAST 128
/* What a queue pair pins: measured, with some room. */
#define WEFT_QUEUE_PAIR_BYTES (28 << 10)

struct weft_device {
	size_t cq_entries;  /* the most in one completion queue */
	size_t srx_entries; /* the most in a shared receive context; 0 if it has none */
	size_t queue_pairs; /* the most on the whole device */
	size_t lockable;    /* the bytes that this process may still pin; nearly SIZE_MAX if any */
	bool bypasses_kernel;  /* sending and polling make no system call */
	bool sends_pass_reads; /* a send may complete before a read that was posted earlier */
};

struct weft_queue_plan {
	size_t cq_size;  /* entries in the completion queue */
	size_t sends;    /* the most packets and reads in flight, beyond one for each link */
	size_t links;    /* the most links */
	size_t srx_size; /* entries in the shared receive context; 0 without one */
	size_t srx_min;  /* buffers that are posted to it even without links */
	size_t spare;    /* the most shared buffers that are lent to busy links */
	size_t doubtful; /* the most that are set aside because closed links may have taken them */
	size_t connections; /* the most links that the device and locked memory should be asked for
			     */
	size_t queue_bytes; /* what the completion queue and the shared receive context pin */
};

/* Asks libibverbs about the named device. Modest limits stand in for those of an unknown one. */
struct weft_device weft_device_query(const char *name);

/* srx says whether links share their receive buffers. */
struct weft_queue_plan weft_device_plan(const struct weft_device *device,
					const struct weft_traits *traits,
					const struct weft_params *params, bool srx);

#endif
