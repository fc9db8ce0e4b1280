#include "worker/pin.h"

/*
 * A region that could not be pinned is tried again after this long, or after so many times as long
 * as the attempt took. A device may refuse a large region only when it has come to the last page.
 */
#define WEFT_PIN_RETRY WEFT_SECOND
#define WEFT_PIN_RETRY_FACTOR 100

static uint64_t weft_pin_hash(const void *descriptor)
{
	return weft_hash_mix(0, (uintptr_t)descriptor);
}

void weft_pins_allow(struct weft_domain *domain, struct weft_region *region)
{
	weft_lock(&domain->pin_lock);
	region->pinned_by = 0;
	weft_hash_insert(&domain->pinnable, &region->by_descriptor, weft_pin_hash(region));
	weft_unlock(&domain->pin_lock);
}

uint64_t weft_pins_forbid(struct weft_domain *domain, struct weft_region *region)
{
	weft_lock(&domain->pin_lock);
	weft_hash_remove(&domain->pinnable, &region->by_descriptor);
	weft_unlock(&domain->pin_lock);
	return region->pinned_by;
}

/* Describes the memory of the pin's region, which will have this worker withdraw its pins. */
static bool weft_pin_claim_region(struct weft_pin *pin)
{
	struct weft_domain *domain = pin->worker->domain;
	bool found = false;

	weft_lock(&domain->pin_lock);
	weft_hash_each (node, &domain->pinnable, weft_pin_hash(pin->descriptor)) {
		struct weft_region *region = weft_owner(node, struct weft_region, by_descriptor);

		if (region != pin->descriptor)
			continue;
		region->pinned_by |= 1ULL << pin->worker->index;
		pin->memory = region->memory;
		/* The region may be closed while a job is registering it. */
		pin->dmabuf = weft_dmabuf_duplicate(region->dmabuf);
		found = true;
	}
	weft_unlock(&domain->pin_lock);
	return found;
}

/* The kernel counts a host's page again for each region that lies in it, and no page of a GPU's. */
static size_t weft_pin_size(const struct weft_pin *pin)
{
	return pin->gpu.driver ? 0 : weft_pages_spanned(pin->memory.iov_base, pin->memory.iov_len);
}

/* Takes the pin's size from what the domain may keep registered. False if that is too little. */
static bool weft_pin_charge(const struct weft_pin *pin)
{
	struct weft_domain *domain = pin->worker->domain;
	size_t most = pin->transport->limits.pinned_bytes;
	bool fits;

	weft_lock(&domain->pin_lock);
	fits = weft_pin_size(pin) <= most - weft_min(domain->pinned_bytes, most);
	domain->pinned_bytes += fits ? weft_pin_size(pin) : 0;
	weft_unlock(&domain->pin_lock);
	return fits;
}

static void weft_pin_refund(const struct weft_pin *pin)
{
	struct weft_domain *domain = pin->worker->domain;

	weft_lock(&domain->pin_lock);
	domain->pinned_bytes -= weft_pin_size(pin);
	weft_unlock(&domain->pin_lock);
}

static void weft_pin_register(struct weft_job *job)
{
	struct weft_pin *pin = weft_owner(job, struct weft_pin, job);
	uint64_t began = weft_os_now(), ended;

	pin->retry_at = began + WEFT_PIN_RETRY;
	pin->gpu = weft_gpu_locate(pin->memory.iov_base);
	if (!weft_pin_charge(pin))
		return;
	if (pin->gpu.driver)
		pin->mr = weft_transport_register_gpu(pin->transport, &pin->memory, pin->gpu,
						      &pin->dmabuf, pin->access, &pin->range);
	else if (weft_os_can_pin(pin->memory.iov_base, pin->memory.iov_len))
		pin->mr = pin->transport->ops->register_memory(pin->transport, 0, &pin->memory,
							       pin->access, &pin->range);
	if (pin->mr)
		return;
	weft_pin_refund(pin);
	ended = weft_os_now();
	pin->retry_at = ended + weft_max(WEFT_PIN_RETRY, WEFT_PIN_RETRY_FACTOR * (ended - began));
}

static void weft_pin_registered(struct weft_job *job)
{
	struct weft_pin *pin = weft_owner(job, struct weft_pin, job);
	struct weft_list *node;

	pin->pending = false;
	while ((node = weft_list_pop(&pin->waiters))) {
		struct weft_job *waiter = weft_owner(node, struct weft_job, node);

		waiter->finish(waiter);
	}
	weft_pin_put(pin, false);
}

static void weft_pin_start(struct weft_pin *pin)
{
	pin->refs++;
	pin->pending = true;
	pin->job.run = weft_pin_register;
	pin->job.finish = weft_pin_registered;
	weft_runtime_submit(&pin->worker->runtime, &pin->job);
}

static struct weft_pin *weft_pin_open(struct weft_worker *worker, struct weft_transport *transport,
				      const void *descriptor, uint64_t access)
{
	/* Add the local access that a device gives anyway, so that more users share the pin. */
	struct weft_pin claim = { .worker = worker,
				  .transport = transport,
				  .descriptor = descriptor,
				  .access = access | FI_WRITE |
					    (access & FI_REMOTE_WRITE ? FI_READ : 0),
				  .refs = 1 };
	struct weft_pin *pin;

	if (!weft_pin_claim_region(&claim))
		return NULL;
	pin = claim.memory.iov_len ? weft_os_alloc(sizeof(*pin)) : NULL;
	if (!pin) {
		weft_dmabuf_close(claim.dmabuf);
		return NULL;
	}
	*pin = claim;
	weft_list_init(&pin->waiters);
	weft_list_init(&pin->loans);
	weft_hash_insert(&worker->pins, &pin->node, weft_pin_hash(descriptor));
	weft_pin_start(pin);
	return pin;
}

/* transport may be NULL for any. */
static struct weft_pin *weft_pin_find(const struct weft_worker *worker,
				      const struct weft_transport *transport,
				      const void *descriptor, uint64_t access)
{
	weft_hash_each (node, &worker->pins, weft_pin_hash(descriptor)) {
		struct weft_pin *pin = weft_owner(node, struct weft_pin, node);

		if (pin->descriptor == descriptor && (!transport || pin->transport == transport) &&
		    !(access & ~pin->access))
			return pin;
	}
	return NULL;
}

struct weft_pin *weft_pin_get(struct weft_worker *worker, struct weft_transport *transport,
			      const void *descriptor, uint64_t access)
{
	struct weft_pin *pin = weft_pin_find(worker, transport, descriptor, access);

	if (!pin) {
		pin = weft_pin_open(worker, transport, descriptor, access);
	} else if (!pin->pending && !pin->mr) {
		if (worker->read_at < pin->retry_at)
			return NULL;
		weft_pin_start(pin);
	}
	if (pin)
		pin->refs++;
	return pin;
}

void weft_pins_withdraw(struct weft_worker *worker, const struct weft_region *region,
			struct weft_list *list)
{
	struct weft_pin *pin;

	while ((pin = weft_pin_find(worker, NULL, region, 0))) {
		weft_hash_remove(&worker->pins, &pin->node);
		pin->descriptor = NULL;
		weft_list_append(list, &pin->withdrawn);
	}
}

static void weft_pin_deregister(struct weft_job *job)
{
	struct weft_pin *pin = weft_owner(job, struct weft_pin, job);

	weft_dmabuf_close(pin->dmabuf);
	if (!pin->mr)
		return;
	pin->transport->ops->deregister_memory(pin->mr);
	weft_pin_refund(pin);
}

static void weft_pin_free(struct weft_job *job)
{
	weft_os_free(weft_owner(job, struct weft_pin, job));
}

void weft_pin_put(struct weft_pin *pin, bool at_once)
{
	if (--pin->refs)
		return;
	if (at_once) {
		weft_pin_deregister(&pin->job);
		weft_pin_free(&pin->job);
		return;
	}
	pin->job = (struct weft_job){ .run = weft_pin_deregister, .finish = weft_pin_free };
	weft_runtime_submit(&pin->worker->runtime, &pin->job);
}

bool weft_pin_locate(const struct weft_pin *pin, const struct iovec *memory,
		     struct weft_range *range)
{
	uintptr_t offset = (uintptr_t)memory->iov_base - (uintptr_t)pin->memory.iov_base;

	if (!pin->mr || offset > pin->memory.iov_len ||
	    memory->iov_len > pin->memory.iov_len - offset)
		return false;
	*range = (struct weft_range){ pin->range.addr + offset, memory->iov_len, pin->range.key };
	return true;
}
