#include "transport/core/core.h"

#include <limits.h>
#include <stdlib.h>

#include "diag/log.h"
#include "discovery/discover.h"
#include "transport/core/core_cm.h"
#include "transport/core/core_data.h"
#include "transport/core/device.h"
#include "transport/core/fork.h"
#include "transport/core/free_port.h"
#include "transport/core/listener.h"
#include "transport/core/memory.h"
#include "transport/core/opener.h"
#include "transport/core/rx_buffer.h"
#include "transport/core/socket.h"
#include "transport/core/tokens.h"
#include "transport/core/turns.h"
#include "util/os.h"
#include "util/wheel.h"

/* A software completion queue cannot overrun: the core keeps what does not fit in a list. */
#define WEFT_SOFTWARE_CQ_SIZE 1024
#define WEFT_DRAIN_POLLS 1000
#define WEFT_CORE_BURST_GAP (50 * WEFT_US)

/* The longest sleep while something may happen that no file descriptor announces. */
#define WEFT_SLEEP_BLIND (2 * WEFT_MS)

/* Lockable memory that the process must be allowed for each worker on a device. */
#define WEFT_WORKER_MEMLOCK ((size_t)32 << 20)

int weft_core_cause(const struct weft_core *core, int error, enum fi_weft_cause otherwise)
{
	if (core->traits.device && abs(error) == ENOMEM && weft_os_lock_limit() != SIZE_MAX)
		return weft_cause_make(FI_WEFT_NO_LOCKED_MEMORY, 0, 0);
	return weft_cause_of_error(error, otherwise);
}

void weft_core_check_removal(struct weft_core *core, int error)
{
	const struct weft_runtime *runtime = core->transport.runtime;

	if (core->gone || !core->traits.device || (abs(error) != ENODEV && abs(error) != EIO))
		return;
	if (!runtime->has_rails)
		weft_log_always(FI_LOG_WARN, FI_LOG_DOMAIN,
				"RDMA device %s has been removed, so peers on other hosts cannot "
				"be reached any more. Look in the kernel's log for why\n",
				core->transport.interface);
	core->gone = true;
	core->srx.wanted = 0;
	weft_core_each_link (link, core)
		weft_core_link_fail(link, weft_cause_make(FI_WEFT_BROKEN, 0, ENODEV));
}

/* Each worker on a device pins a completion queue and buffers of its own. */
static unsigned weft_core_affordable_workers(const struct weft_core *core)
{
	/*
	 * Elsewhere, listeners that share its event queue make up for a worker's file descriptors.
	 */
	if (core->traits.eq_is_fabric_wide)
		return 1;
	return (unsigned)weft_min(weft_max(core->lock_limit / WEFT_WORKER_MEMLOCK, 1), UINT_MAX);
}

/* Fills in what the layers above know of the core. */
static void weft_core_describe(struct weft_core *core, const struct weft_params *params, bool srx,
			       const struct weft_transport *network)
{
	struct weft_transport *transport = &core->transport;
	const struct weft_traits *traits = &core->traits;

	transport->limits = (struct weft_transport_limits){
		.packet_size = weft_traits_packet_size(traits, params),
		.eager_limit = weft_traits_eager_limit(traits, params),
		.window_bytes = traits->window_bytes,
		.read_chunk = traits->read_chunk,
		.cork_size = SIZE_MAX,
		.burst_gap = WEFT_CORE_BURST_GAP,
		/* A link's own receives must also serve the packets that only acknowledge. */
		.window = traits->device && !srx ? traits->link_receives * 3 / 4 : traits->window,
		.workers = weft_core_affordable_workers(core),
		.pinned_bytes = core->lock_limit == SIZE_MAX ? SIZE_MAX : core->lock_limit / 4,
		.connections = SIZE_MAX,
	};
	if (traits->device) {
		core->ops.send = weft_core_send_by_token;
		core->ops.poll = weft_core_poll_device;
	}
	if (core->info->caps & FI_HMEM)
		core->ops.register_gpu_memory = weft_core_register_gpu;
	/* A session's packets are built once, and may be replayed on any rail. */
	if (network) {
		transport->limits.packet_size = network->limits.packet_size;
		transport->copies_packets = true;
		core->ops.send = weft_core_send_copy;
	}
	transport->is_device = traits->device;
	/* Over iWARP a write completes when TCP has taken its bytes. */
	transport->confirms_writes =
		traits->device && core->info->ep_attr->protocol != FI_PROTO_IWARP;
	transport->needs_local_mr = core->info->domain_attr->mr_mode & FI_MR_LOCAL;
	transport->slow_registration = traits->device;
	transport->unreliable_reads = !traits->device;
	transport->interface = core->info->domain_attr->name;
	weft_sockaddr_read(&transport->address, core->info->src_addr, core->info->src_addrlen);
	/* A GID may equal an IPv6 address of the same host, but has port numbers of its own. */
	transport->ports = transport->address.any.sa_family == AF_IB ? "ib"
			   : traits->device                          ? "verbs"
								     : "tcp";
}

/* Returns the size of the completion queue, and sets the limits that keep it from overrunning. */
static size_t weft_core_plan_queues(struct weft_core *core, const struct weft_device *device,
				    const struct weft_params *params, bool srx)
{
	struct weft_queue_plan plan = { .cq_size = WEFT_SOFTWARE_CQ_SIZE,
					.sends = SIZE_MAX,
					.links = SIZE_MAX,
					.srx_size = core->traits.srx_max };

	if (core->traits.device) {
		plan = weft_device_plan(device, &core->traits, params, srx);
		core->bypasses_kernel = device->bypasses_kernel;
		if (device->sends_pass_reads)
			weft_turns_enforce(core);
		core->transport.limits.connections = plan.connections;
		core->traits.srx_min = (unsigned)plan.srx_min;
		core->queue_bytes = plan.queue_bytes;
		weft_os_count_pinned((ptrdiff_t)plan.queue_bytes);
	}
	core->send_limit = plan.sends;
	core->link_limit = plan.links;
	core->srx.limit = plan.srx_size;
	core->srx.spare = plan.spare;
	core->srx.doubtful_limit = plan.doubtful;
	return plan.cq_size;
}

static int weft_core_open_queues(struct weft_core *core, const struct weft_device *device,
				 const struct weft_params *params, bool srx)
{
	struct fi_cq_attr attr = {
		.size = weft_core_plan_queues(core, device, params, srx),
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

/* Takes the core's first offer, if it has one, in the place of any that was taken before. */
static int weft_core_ask(struct weft_core *core, uint64_t flags, const struct fi_info *info,
			 bool srx)
{
	struct fi_info *cores;
	int ret = weft_discover(NULL, NULL, flags, info, srx, &cores);

	if (ret)
		return ret;
	fi_freeinfo(cores->next);
	cores->next = NULL;
	fi_freeinfo(core->info);
	core->info = cores;
	return 0;
}

/* Finds the core's offer and traits. srx says whether links are to share a receive context. */
static int weft_core_choose(struct weft_core *core, const struct fi_info *info, bool srx)
{
	int ret = weft_core_ask(core, 0, info, srx);

	if (ret)
		return ret;
	if (!weft_traits_find(core->info->fabric_attr->prov_name,
			      core->info->fabric_attr->prov_version, &core->traits))
		return -FI_ENODATA;
	/* Only a device may reach a GPU. To ask another core would only make libfabric warn. */
	if (core->traits.device && core->transport.runtime->uses_gpus)
		weft_core_ask(core, FI_HMEM, info, srx);
	return 0;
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

/* Polls until the work of closed links has come back through the completion queue. */
static void weft_core_drain(struct weft_core *core)
{
	for (int idle = 0; (core->link_count || core->rescued) && idle < WEFT_DRAIN_POLLS;) {
		if (!core->ops.poll(&core->transport) && idle++)
			weft_os_pause(WEFT_MS);
	}
}

static void weft_core_close(struct weft_transport *transport)
{
	struct weft_core *core = weft_core_of(transport);

	if (core->trailers.mr)
		weft_core_deregister(core->trailers.mr);
	weft_opener_finish(core);
	weft_core_drain(core);
	weft_srx_close(core);
	weft_listeners_finish(core);
	weft_cm_queue_close(&core->cm);
	if (core->cq)
		fi_close(&core->cq->fid);
	weft_warn_of_leak(weft_pool_fini(&core->receives), "receive buffers");
	weft_warn_of_leak(weft_pool_fini(&core->reads), "reads");
	weft_warn_of_leak(weft_packet_pools_fini(&transport->packets), "packets");
	weft_warn_of_leak(weft_stages_fini(&transport->stages), "stages");
	if (core->domain)
		fi_close(&core->domain->fid);
	if (core->fabric)
		fi_close(&core->fabric->fid);
	weft_os_count_pinned(-(ptrdiff_t)core->queue_bytes);
	fi_freeinfo(core->info);
	weft_listener_set_fini(&core->listener_set);
	weft_os_free(core);
}

static bool weft_core_trim(struct weft_transport *transport)
{
	struct weft_core *core = weft_core_of(transport);
	struct weft_garbage **garbage = &transport->runtime->garbage;
	bool again = core->traits.device && core->srx.ep ? weft_srx_trim(core)
							 : weft_pool_trim(&core->receives, garbage);

	again |= weft_tokens_trim(core);
	again |= weft_pool_trim(&core->reads, garbage);
	again |= weft_stages_trim(&transport->stages, garbage);
	return weft_packet_pools_trim(&transport->packets, garbage) || again;
}

/* Prepares the core's file descriptors for a sleep. False if there is something to read first. */
static bool weft_core_try_wait(struct weft_core *core)
{
	struct fid *cq = &core->cq->fid;

	/*
	 * Here arming the event queue also moves data, and completions signal no file descriptor.
	 */
	if (core->traits.eq_covers_cq)
		return weft_cm_queue_arm(&core->cm) && fi_cq_read(core->cq, NULL, 0) == -FI_EAGAIN;
	return fi_trywait(core->fabric, &cq, 1) != -FI_EAGAIN && weft_cm_queue_arm(&core->cm);
}

static uint64_t weft_core_arm(struct weft_transport *transport, int fds[WEFT_TRANSPORT_FDS])
{
	struct weft_core *core = weft_core_of(transport);

	/* A removed device's descriptors may be readable for ever. */
	if (core->gone)
		return core->rescued || !weft_list_empty(&core->failed) ? 0 : WEFT_NEVER;
	fds[0] = core->cm.fd;
	fds[1] = core->cq_fd;
	fds[2] = core->listener_set.fd;
	if (core->rescued || !weft_list_empty(&core->failed) || !weft_core_try_wait(core))
		return 0;
	if (weft_srx_is_short(core) || !weft_list_empty(&core->owing))
		return WEFT_SLEEP_BLIND;
	if (core->unwatched || core->cm.fd < 0)
		return WEFT_SLEEP_BLIND;
	return weft_list_empty(&core->stale) ? WEFT_NEVER : WEFT_REBIND_INTERVAL;
}

static int weft_core_explain_shortage(const struct weft_transport *transport, int error)
{
	return weft_core_cause(weft_core_of(transport), error, FI_WEFT_NO_MEMORY);
}

static void weft_core_join_threads(struct weft_transport *transport)
{
	weft_opener_finish(weft_core_of(transport));
}

static const struct weft_transport_ops weft_core_ops = {
	.send = weft_core_send,
	.poll = weft_core_poll,
	.has_room = weft_core_has_room,
	.read = weft_core_read,
	.register_memory = weft_core_register,
	.deregister_memory = weft_core_deregister,

	.dial = weft_core_link_dial,
	.establish = weft_core_link_establish,
	.close_link = weft_core_link_close,
	.is_queued = weft_core_link_is_queued,
	.sample = weft_core_link_sample,
	.local_address = weft_core_link_local_address,
	.listen = weft_free_port_listen,
	.close_listener = weft_listener_close,
	.accept = weft_core_link_accept,
	.poll_connections = weft_core_poll_connections,
	.maintain = weft_core_maintain,
	.arm = weft_core_arm,
	.trim = weft_core_trim,
	.explain_shortage = weft_core_explain_shortage,
	.join_threads = weft_core_join_threads,
	.close = weft_core_close,
};

static void weft_core_init(struct weft_core *core, struct weft_runtime *runtime)
{
	core->ops = weft_core_ops;
	core->transport.ops = &core->ops;
	core->transport.runtime = runtime;
	core->transport.idle = true;
	core->next_key = weft_os_random() >> 1;
	core->listener_set.fd = -1;
	weft_list_init(&core->srx.posted);
	weft_list_init(&core->srx.taken);
	weft_list_init(&core->srx.suspects);
	weft_list_init(&core->srx.evicted);
	weft_list_init(&core->borrowers);
	weft_list_init(&core->owing);
	weft_list_init(&core->failed);
	weft_list_init(&core->opening);
	weft_list_init(&core->unopened);
	weft_list_init(&core->accepting);
	weft_list_init(&core->listeners);
	weft_list_init(&core->sharing);
	weft_list_init(&core->stale);
	core->lock_limit = SIZE_MAX;
}

/* Opens the chosen core's domain and queues. Returns -FI_ENODATA if its srx would be too small. */
static int weft_core_start(struct weft_core *core, const struct weft_params *params, bool srx,
			   const struct weft_transport *network)
{
	struct weft_device device = { 0 };
	int ret;

	if (core->traits.device) {
		device = weft_device_query(core->info->domain_attr->name);
		core->lock_limit = weft_os_lock_limit();
		if (srx && device.srx_entries < WEFT_SRX_LEAST)
			return -FI_ENODATA;
		weft_fork_watch();
	}
	ret = weft_core_open_domain(core);
	if (ret)
		return ret;
	weft_core_describe(core, params, srx, network);
	weft_core_init_pools(core);
	core->inject_size = core->info->tx_attr->inject_size;
	return weft_core_open_queues(core, &device, params, srx);
}

static int weft_core_try(struct weft_runtime *runtime, const struct fi_info *info,
			 const struct weft_params *params, const struct weft_transport *network,
			 bool srx, struct weft_core **result, bool *lacks_srx)
{
	struct weft_core *core = weft_os_zalloc(sizeof(*core));
	int ret;

	if (!core)
		return -FI_ENOMEM;
	weft_core_init(core, runtime);
	ret = weft_core_choose(core, info, srx);
	if (!ret)
		ret = weft_core_start(core, params, srx, network);
	/* The srx is opened last. A device has only so many, for all its processes. */
	*lacks_srx = srx && (ret == -FI_ENODATA || (ret && core->cq && core->traits.device));
	if (ret)
		weft_core_close(&core->transport);
	else
		*result = core;
	return ret;
}

int weft_core_open(struct weft_runtime *runtime, const struct fi_info *info,
		   const struct weft_params *params, bool is_first,
		   const struct weft_transport *network, struct weft_transport **transport)
{
	struct weft_core *core = NULL;
	bool lacks_srx = false;
	int ret = weft_core_try(runtime, info, params, network,
				params->receive_mode != WEFT_RECEIVE_LINK, &core, &lacks_srx);

	if (lacks_srx && params->receive_mode == WEFT_RECEIVE_AUTO)
		ret = weft_core_try(runtime, info, params, network, false, &core, &lacks_srx);
	if (lacks_srx)
		weft_warn(FI_LOG_DOMAIN, "FI_OFI_WEFT_RECEIVE_MODE is shared, but the core has no "
					 "usable shared receive queue\n");
	if (ret)
		return ret;
	core->transport.poll_is_costly = !core->bypasses_kernel;
	weft_listeners_plan_sharing(core, is_first);
	if (core->transport.unreliable_reads)
		weft_trailers_open(core);
	*transport = &core->transport;
	return 0;
}
