#include "transport/core/device.h"

#include <string.h>

#include <infiniband/verbs.h>

#include "util/macros.h"
#include "util/os.h"

#define WEFT_DEVICE_CQ_SIZE 65535
#define WEFT_DEVICE_CQ_MIN 256
#define WEFT_UNKNOWN_SRX_SIZE 2048
#define WEFT_SPARE_BUFFERS 1024
/* The bytes of an entry in mlx5's queues, which lie in pinned memory. */
#define WEFT_CQ_ENTRY_BYTES 64
#define WEFT_SRX_ENTRY_BYTES 32
/* Entries of the shared receive context for each link: its least token, and one that is advanced.
 */
#define WEFT_LINK_ENTRIES 2
/* The vendor id of Soft-iWARP. */
#define WEFT_VENDOR_SIW 0x626d74

/* These vendors' drivers post work by write(2): Soft-RoCE, Soft-iWARP, and Omni-Path's hfi1. */
static bool weft_device_bypasses_kernel(const struct ibv_device_attr *attr)
{
	return attr->vendor_id != 0xffffff && attr->vendor_id != WEFT_VENDOR_SIW &&
	       attr->vendor_id != 0x1175;
}

static void weft_device_describe(struct weft_device *device, const struct ibv_device_attr *attr)
{
	if (attr->max_cqe > 0)
		device->cq_entries = (size_t)attr->max_cqe;
	if (attr->max_qp > 0)
		device->queue_pairs = (size_t)attr->max_qp;
	device->srx_entries = attr->max_srq > 0 ? (size_t)weft_max(attr->max_srq_wr, 0) : 0;
	device->bypasses_kernel = weft_device_bypasses_kernel(attr);
	device->sends_pass_reads = attr->vendor_id == WEFT_VENDOR_SIW;
}

/* The process's earlier workers and rails have taken their part already. */
static size_t weft_device_lockable(void)
{
	size_t limit = weft_os_lock_limit();

	return limit - weft_min(limit, weft_os_count_pinned(0));
}

struct weft_device weft_device_query(const char *name)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct weft_device found = { .bypasses_kernel = true,
				     .cq_entries = SIZE_MAX,
				     .srx_entries = WEFT_UNKNOWN_SRX_SIZE,
				     .queue_pairs = SIZE_MAX,
				     .lockable = weft_device_lockable() };

	for (struct ibv_device **device = devices; device && *device; device++) {
		struct ibv_device_attr attr = { 0 };
		struct ibv_context *context;

		if (strcmp(ibv_get_device_name(*device), name) != 0)
			continue;
		context = ibv_open_device(*device);
		if (!context)
			continue;
		if (!ibv_query_device(context, &attr))
			weft_device_describe(&found, &attr);
		ibv_close_device(context);
	}
	if (devices)
		ibv_free_device_list(devices);
	return found;
}

/* Drivers add one entry to a queue, and round up to a power of two. */
static size_t weft_device_real_size(size_t entries)
{
	return entries ? (size_t)2 << (63 - __builtin_clzll(entries)) : 0;
}

/* By default the queues take at most a sixteenth of what may be locked. Their size is 2^n - 1. */
static size_t weft_device_cq_size(const struct weft_device *device,
				  const struct weft_params *params)
{
	size_t size = params->core_cq_size;

	if (size == WEFT_PARAM_AUTO) {
		size = WEFT_DEVICE_CQ_SIZE;
		while (size * (WEFT_CQ_ENTRY_BYTES + WEFT_SRX_ENTRY_BYTES) > device->lockable / 16)
			size /= 2;
	}
	return weft_min(weft_max(size, WEFT_DEVICE_CQ_MIN), device->cq_entries);
}

/* What a completion queue of the user's size takes beyond that sixteenth is not there to share. */
static size_t weft_device_lockable_beside(const struct weft_device *device, size_t cq_size)
{
	size_t bytes = weft_device_real_size(cq_size) * WEFT_CQ_ENTRY_BYTES;

	return device->lockable -
	       weft_min(bytes - weft_min(bytes, device->lockable / 16), device->lockable);
}

/*
 * room is the completion queue's entries for receives, and for the one send that each link is
 * guaranteed. buffers is how many the limit on locked memory would hold.
 */
static void weft_device_plan_srx(struct weft_queue_plan *plan, const struct weft_traits *traits,
				 size_t spare, size_t room, size_t buffers)
{
	size_t size = weft_min(plan->srx_size, room), common;

	plan->srx_min = weft_min(traits->srx_min, buffers / 16);
	plan->spare = spare == WEFT_PARAM_AUTO
			      ? weft_min(weft_min(WEFT_SPARE_BUFFERS, size / 4), buffers / 8)
			      : weft_min(spare, size / 2);
	plan->doubtful = weft_min(plan->srx_min, size / 8);
	common = weft_min(plan->spare + plan->doubtful + traits->srx_spare, size);
	plan->links = weft_min((room - common) / (1 + WEFT_LINK_ENTRIES),
			       (size - common) / WEFT_LINK_ENTRIES);
	plan->srx_size = common + plan->links * WEFT_LINK_ENTRIES;
}

/* A quarter of the completion queue is for sends. Idle links may pin a third of what is allowed. */
struct weft_queue_plan weft_device_plan(const struct weft_device *device,
					const struct weft_traits *traits,
					const struct weft_params *params, bool srx)
{
	struct weft_queue_plan plan = { .cq_size = weft_device_cq_size(device, params),
					.srx_size = srx ? device->srx_entries : 0 };
	size_t buffer = weft_traits_packet_size(traits, params), room, link_bytes;
	size_t lockable = weft_device_lockable_beside(device, plan.cq_size);

	/* Only a longer completion queue is a reason to go beyond what most cards allow. */
	if (plan.cq_size <= WEFT_DEVICE_CQ_SIZE)
		plan.srx_size = weft_min(plan.srx_size, traits->srx_max);
	plan.sends = plan.cq_size / 4;
	room = plan.cq_size - plan.sends;
	if (srx)
		weft_device_plan_srx(&plan, traits, params->spare_buffers, room, lockable / buffer);
	else
		plan.links = room / (1 + traits->link_receives);
	link_bytes = WEFT_QUEUE_PAIR_BYTES + buffer * (srx ? 1 : traits->link_receives);
	plan.connections = weft_min(weft_min(plan.links, device->queue_pairs),
				    weft_max(lockable / 3 / link_bytes, 2));
	plan.queue_bytes = weft_device_real_size(plan.cq_size) * WEFT_CQ_ENTRY_BYTES +
			   weft_device_real_size(plan.srx_size) * WEFT_SRX_ENTRY_BYTES;
	return plan;
}
