#include "transport/core/device.h"

#include <string.h>

#include <infiniband/verbs.h>

#include "util/macros.h"

#define WEFT_DEVICE_CQ_SIZE 65535
#define WEFT_DEVICE_CQ_MIN 256
#define WEFT_UNKNOWN_SRX_SIZE 2048
#define WEFT_SPARE_BUFFERS 1024
/* Entries of the shared receive context for each link: its least token, and one that is advanced.
 */
#define WEFT_LINK_ENTRIES 2

/* These vendors' drivers post work by write(2): Soft-RoCE, Soft-iWARP, and Omni-Path's hfi1. */
static bool weft_device_bypasses_kernel(const struct ibv_device_attr *attr)
{
	return attr->vendor_id != 0xffffff && attr->vendor_id != 0x626d74 &&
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
}

struct weft_device weft_device_query(const char *name)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct weft_device found = { .cq_entries = SIZE_MAX,
				     .srx_entries = WEFT_UNKNOWN_SRX_SIZE,
				     .queue_pairs = SIZE_MAX };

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

/*
 * A quarter of the completion queue is for sends. The rest is for the spare receive buffers, and
 * for what each link is guaranteed: its receives, and one send.
 */
struct weft_queue_plan weft_device_plan(const struct weft_device *device,
					const struct weft_traits *traits,
					const struct weft_params *params, bool srx)
{
	size_t wanted = params->core_cq_size == WEFT_PARAM_AUTO ? WEFT_DEVICE_CQ_SIZE
								: params->core_cq_size;
	struct weft_queue_plan plan = {
		.cq_size = weft_min(weft_max(wanted, WEFT_DEVICE_CQ_MIN), device->cq_entries),
	};
	size_t room, common;

	plan.sends = plan.cq_size / 4;
	room = plan.cq_size - plan.sends;
	if (!srx) {
		plan.links = room / (1 + traits->link_receives);
		return plan;
	}
	plan.srx_size = weft_min(weft_min(device->srx_entries, traits->srx_max), room);
	plan.spare = params->spare_buffers == WEFT_PARAM_AUTO
			     ? weft_min(WEFT_SPARE_BUFFERS, plan.srx_size / 4)
			     : weft_min(params->spare_buffers, plan.srx_size / 2);
	plan.doubtful = weft_min(traits->srx_min, plan.srx_size / 8);
	common = weft_min(plan.spare + plan.doubtful + traits->srx_spare, plan.srx_size);
	plan.links = weft_min((room - common) / (1 + WEFT_LINK_ENTRIES),
			      (plan.srx_size - common) / WEFT_LINK_ENTRIES);
	plan.srx_size = common + plan.links * WEFT_LINK_ENTRIES;
	return plan;
}
