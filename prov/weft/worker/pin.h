/*
 * A pin is the registration of a whole region with an RDMA device. It is made at the region's first
 * use there, and lasts until the region is closed, so later transfers and leases register nothing.
 *
 * A region's descriptor is its address. Programs may pass anything as a descriptor, so one is
 * looked up among the open regions before it is followed.
 */
#ifndef WEFT_PIN_H
#define WEFT_PIN_H

#include "storage/region.h"
#include "worker/worker.h"

struct weft_pin {
	struct weft_job job;
	struct weft_hash_node node; /* in worker->pins, until it is withdrawn */
	struct weft_list withdrawn; /* after that, in the list of the call that withdrew it */
	struct weft_worker *worker;
	struct weft_transport *transport;
	const void *descriptor; /* of its region; NULL once it is withdrawn */
	struct iovec memory;    /* the region's */
	struct weft_gpu gpu;
	struct weft_dmabuf dmabuf;
	uint64_t access;
	unsigned refs;            /* its region, its job, and each user */
	bool pending;             /* its job is registering, and owns mr, range and retry_at */
	void *mr;                 /* NULL if registering has failed */
	struct weft_range range;  /* how a peer names the memory */
	uint64_t retry_at;        /* if it has failed; on the system's clock */
	struct weft_list waiters; /* jobs whose finish is called when it is no longer pending */
	struct weft_list loans;   /* see peer/loan.h */
};

/* Lets an open region be pinned. It needs no lock. */
void weft_pins_allow(struct weft_domain *domain, struct weft_region *region);
/* Undoes that, and returns the set of workers that may have pins to withdraw. It needs no lock. */
uint64_t weft_pins_forbid(struct weft_domain *domain, struct weft_region *region);
/* Moves the worker's pins of the region to the list, which inherits the region's references. */
void weft_pins_withdraw(struct weft_worker *worker, const struct weft_region *region,
			struct weft_list *list);

/*
 * Returns a reference to a pin with at least this access, which may still be pending. NULL if the
 * descriptor is not that of an open region, or the region cannot be pinned.
 */
struct weft_pin *weft_pin_get(struct weft_worker *worker, struct weft_transport *transport,
			      const void *descriptor, uint64_t access);
/* The last reference deregisters the memory: within this call if at_once is set, or else by a job.
 */
void weft_pin_put(struct weft_pin *pin, bool at_once);

/* Sets range to how a peer names the memory. False if the pin has failed, or does not hold it. */
bool weft_pin_locate(const struct weft_pin *pin, const struct iovec *memory,
		     struct weft_range *range);

#endif
