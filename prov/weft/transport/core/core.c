#include "transport/core/core.h"

#include <stdlib.h>
#include <sys/resource.h>

#include <infiniband/verbs.h>

#include "diag/log.h"
#include "discovery/discover.h"
#include "transport/core/core_cq.h"
#include "transport/core/listener.h"
#include "transport/core/opener.h"
#include "transport/core/socket.h"
#include "util/os.h"

#define WEFT_DEVICE_CQ_SIZE 65535
#define WEFT_DEVICE_CQ_MIN 256
/* A software queue spills by itself. */
#define WEFT_SOFTWARE_CQ_SIZE 1024
#define WEFT_LINK_INDEX_BITS 20
#define WEFT_DRAIN_POLLS 1000
/* Private to libfabric: keeps a registration out of its cache. */
#define WEFT_MR_NOCACHE (1ULL << 60)

int weft_core_cause(const struct weft_core *core, int error, enum fi_weft_cause otherwise)
{
	struct rlimit limit;

	if (core->traits.device && abs(error) == ENOMEM && !getrlimit(RLIMIT_MEMLOCK, &limit) &&
	    limit.rlim_cur != RLIM_INFINITY)
		return weft_cause_make(FI_WEFT_NO_LOCKED_MEMORY, 0, 0);
	return weft_cause_of_error(error, otherwise);
}

/*
 * The verbs core's registration cache is never used. None of its monitors sees every change of
 * pages: all miss the truncation of a mapped file, and the default one misses mremap and direct
 * system calls. A stale entry would move the old pages' bytes and report success.
 */
static uint64_t weft_core_mr_flags(const struct weft_core *core)
{
	return core->traits.device ? WEFT_MR_NOCACHE : 0;
}

struct fid_mr *weft_core_register(struct weft_core *core, const struct iovec *memory,
				  uint64_t access, struct weft_range *range)
{
	bool absolute = core->info->domain_attr->mr_mode & FI_MR_VIRT_ADDR;
	struct fid_mr *mr;

	weft_cancel_defer(&core->guard);
	if (fi_mr_reg(core->domain, memory->iov_base, memory->iov_len, access, 0, core->next_key++,
		      weft_core_mr_flags(core), &mr, NULL))
		return NULL;
	*range = (struct weft_range){ .addr = absolute ? (uintptr_t)memory->iov_base : 0,
				      .size = memory->iov_len,
				      .key = fi_mr_key(mr) };
	return mr;
}

void weft_core_deregister(struct fid_mr *mr)
{
	struct weft_cancel_guard guard = { 0 };

	weft_cancel_defer(&guard);
	fi_close(&mr->fid);
	weft_cancel_allow(&guard);
}

static int weft_core_attach_slab(void *owner, void *pages, size_t bytes, void **handle)
{
	struct weft_core *core = owner;
	struct fid_mr *mr;
	int ret;

	weft_cancel_defer(&core->guard);
	ret = fi_mr_reg(core->domain, pages, bytes, FI_SEND | FI_RECV, 0, core->next_key++,
			weft_core_mr_flags(core), &mr, NULL);
	if (!ret)
		*handle = mr;
	return ret;
}

static void weft_core_detach_slab(void *handle)
{
	weft_core_deregister(handle);
}

static void weft_core_init_pools(struct weft_core *core, const struct weft_params *params)
{
	const struct weft_pool_hooks hooks = { weft_core_attach_slab, weft_core_detach_slab, core };
	const struct weft_pool_hooks *pinned = weft_core_needs_local_mr(core) ? &hooks : NULL;

	core->packet_size = weft_traits_packet_size(&core->traits, params);
	weft_pool_init(&core->receives, sizeof(struct weft_rx_buffer) + core->packet_size, pinned);
	weft_pool_init(&core->reads, sizeof(struct weft_read), NULL);
	weft_packet_pools_init(core, pinned);
}

/* Zeroed if the device cannot be asked. */
static struct ibv_device_attr weft_device_query(const char *name)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_device_attr found = { 0 };

	for (struct ibv_device **device = devices; device && *device; device++) {
		struct ibv_device_attr attr = { 0 };
		struct ibv_context *context;

		if (strcmp(ibv_get_device_name(*device), name) != 0)
			continue;
		context = ibv_open_device(*device);
		if (!context)
			continue;
		if (!ibv_query_device(context, &attr))
			found = attr;
		ibv_close_device(context);
	}
	if (devices)
		ibv_free_device_list(devices);
	return found;
}

/* These vendors' drivers post work by write(2): Soft-RoCE, Soft-iWARP, and Omni-Path's hfi1. */
static bool weft_device_bypasses_kernel(const struct ibv_device_attr *device)
{
	return device->vendor_id != 0xffffff && device->vendor_id != 0x626d74 &&
	       device->vendor_id != 0x1175;
}

/*
 * A device's queue must never overrun. A quarter of it is for shared receives, a quarter for
 * sends, and half for what each link is sure of: its own receives, and one send.
 */
static size_t weft_core_plan_queue(struct weft_core *core, size_t wanted, bool srx)
{
	struct ibv_device_attr device;
	size_t size;

	core->srx.limit = core->traits.srx_max;
	core->send_limit = SIZE_MAX;
	core->link_limit = SIZE_MAX;
	if (!core->traits.device)
		return WEFT_SOFTWARE_CQ_SIZE;
	size = weft_max(wanted == WEFT_PARAM_AUTO ? WEFT_DEVICE_CQ_SIZE : wanted,
			WEFT_DEVICE_CQ_MIN);
	device = weft_device_query(core->info->domain_attr->name);
	core->bypasses_kernel = weft_device_bypasses_kernel(&device);
	if (device.max_cqe)
		size = weft_min(size, (size_t)device.max_cqe);
	core->srx.limit = weft_min(2 * core->srx.limit, size / 4);
	core->send_limit = size / 4;
	core->link_limit = size / 2 / (1 + (srx ? 0 : core->traits.link_receives));
	return size;
}

static int weft_core_open_queues(struct weft_core *core, size_t cq_size, bool srx)
{
	struct fi_cq_attr attr = {
		.size = weft_core_plan_queue(core, cq_size, srx),
		.format = FI_CQ_FORMAT_MSG,
		.wait_obj = core->traits.eq_covers_cq ? FI_WAIT_NONE : FI_WAIT_FD,
	};
	struct fid_cq *cq;
	int ret = weft_cm_queue_open(&core->cm, core->fabric, &core->traits);

	if (!ret)
		ret = fi_cq_open(core->domain, &attr, &cq, NULL);
	if (ret)
		return ret;
	core->cq = cq;
	if (core->traits.eq_covers_cq || fi_control(&cq->fid, FI_GETWAIT, &core->cq_fd))
		core->cq_fd = -1;
	weft_socket_mute_completions(core);
	return srx ? weft_srx_open(core) : 0;
}

static int weft_core_choose(struct weft_core *core, const struct fi_info *info,
			    enum weft_receive_mode mode, bool *srx)
{
	struct fi_info *cores;
	int ret;

	*srx = mode != WEFT_RECEIVE_LINK;
	ret = weft_discover(NULL, NULL, 0, info, *srx, &cores);
	if (ret == -FI_ENODATA && mode == WEFT_RECEIVE_AUTO) {
		*srx = false;
		ret = weft_discover(NULL, NULL, 0, info, false, &cores);
	}
	if (ret)
		return ret;
	fi_freeinfo(cores->next);
	cores->next = NULL;
	core->info = cores;
	return weft_traits_find(cores->fabric_attr->prov_name, cores->fabric_attr->prov_version,
				&core->traits)
		       ? 0
		       : -FI_ENODATA;
}

static int weft_core_open_domain(struct weft_core *core)
{
	struct fid_fabric *fabric;
	struct fid_domain *domain;
	int ret = fi_fabric(core->info->fabric_attr, &fabric, NULL);

	if (ret)
		return ret;
	core->fabric = fabric;
	ret = fi_domain(fabric, core->info, &domain, NULL);
	if (!ret)
		core->domain = domain;
	return ret;
}

int weft_core_open(struct weft_core *core, const struct fi_info *info,
		   const struct weft_params *params)
{
	bool srx;
	int ret;

	*core = (struct weft_core){ .next_key = weft_os_random() >> 1 };
	weft_list_init(&core->srx.posted);
	weft_list_init(&core->srx.taken);
	weft_list_init(&core->failed);
	weft_list_init(&core->opening);
	weft_list_init(&core->unopened);
	weft_list_init(&core->listeners);
	weft_idmap_init(&core->links, WEFT_LINK_INDEX_BITS, 32 - WEFT_LINK_INDEX_BITS);
	ret = weft_doorbell_open(&core->doorbell);
	if (ret)
		return ret;
	ret = weft_core_choose(core, info, params->receive_mode, &srx);
	if (!ret)
		ret = weft_core_open_domain(core);
	if (!ret) {
		weft_core_init_pools(core, params);
		/* A device's injects fail silently, and its small sends are inline anyway. */
		core->inject_size = core->traits.device ? 0 : core->info->tx_attr->inject_size;
		ret = weft_core_open_queues(core, params->core_cq_size, srx);
	}
	if (ret)
		weft_core_close(core);
	return ret;
}

/* Closed links hand their work back through the queue. */
static void weft_core_drain(struct weft_core *core)
{
	struct fi_cq_msg_entry entries[WEFT_COMPLETION_BATCH];
	struct weft_outcome outcome;

	for (int idle = 0; (core->link_count || core->rescued) && idle < WEFT_DRAIN_POLLS;) {
		size_t count = weft_completions_read(core, entries);

		for (size_t i = 0; i < count; i++)
			weft_completion_settle(core, &entries[i], &outcome);
		if (!count && idle++)
			weft_os_pause(WEFT_MS);
	}
}

static void weft_core_fini_pool(struct weft_pool *pool, const char *name)
{
	size_t lost = weft_pool_fini(pool);

	if (lost)
		weft_warn(FI_LOG_DOMAIN, "%zu %s leaked\n", lost, name);
}

void weft_core_close(struct weft_core *core)
{
	weft_opener_finish(core);
	weft_core_drain(core);
	weft_srx_close(core);
	weft_listeners_finish(core);
	weft_cm_queue_close(&core->cm);
	if (core->cq)
		fi_close(&core->cq->fid);
	weft_core_fini_pool(&core->receives, "receive buffers");
	weft_core_fini_pool(&core->reads, "reads");
	for (size_t i = 0; i < WEFT_PACKET_CLASSES; i++)
		weft_core_fini_pool(&core->packets[i], "packets");
	if (core->domain)
		fi_close(&core->domain->fid);
	if (core->fabric)
		fi_close(&core->fabric->fid);
	fi_freeinfo(core->info);
	weft_idmap_fini(&core->links);
	weft_doorbell_close(&core->doorbell);
}

bool weft_core_trim(struct weft_core *core)
{
	bool again = weft_pool_trim(&core->receives);

	again |= weft_pool_trim(&core->reads);
	for (size_t i = 0; i < WEFT_PACKET_CLASSES; i++)
		again |= weft_pool_trim(&core->packets[i]);
	return again;
}

bool weft_core_arm(struct weft_core *core)
{
	struct fid *cq = &core->cq->fid;

	if (core->rescued)
		return false;
	/* There, a look at the events also moves data, and a completion wakes nobody. */
	if (core->traits.eq_covers_cq)
		return weft_cm_queue_arm(&core->cm) && fi_cq_read(core->cq, NULL, 0) == -FI_EAGAIN;
	return fi_trywait(core->fabric, &cq, 1) != -FI_EAGAIN && weft_cm_queue_arm(&core->cm);
}
