#include "transport/core/memory.h"

#include "transport/core/core_data.h"
#include "transport/core/rx_buffer.h"
#include "util/fi_compat.h"
#include "util/os.h"
#include "wire/checksum.h"

/* Private to libfabric: keeps a registration out of its cache. */
#define WEFT_MR_NOCACHE (1ULL << 60)

/* A built-in provider's major version is libfabric's, as 100 * major + minor. */
#define WEFT_VERBS_TAKES_DMABUF 120

/* A slab is pinned as a whole, used or not. So it takes at most this part of what may be locked. */
#define WEFT_SLABS_IN_LIMIT 64

/*
 * The verbs core's registration cache is never used. None of its monitors sees every change of
 * pages: all miss the truncation of a mapped file, and the default one misses mremap and direct
 * system calls. A stale entry would move the old pages' bytes and report success.
 */
static uint64_t weft_core_mr_flags(const struct weft_core *core)
{
	return core->traits.device ? WEFT_MR_NOCACHE : 0;
}

/* What a registration takes of a limit on locked memory; 0 if there is none. */
static size_t weft_core_pinned_size(const struct weft_core *core, const struct iovec *memory)
{
	return core->lock_limit == SIZE_MAX ? 0
					    : weft_pages_spanned(memory->iov_base, memory->iov_len);
}

/*
 * Over verbs this is safe without the worker's lock. fi_mr_reg reaches cancellation points. The
 * registration's context is the number of bytes that it adds to weft_os_count_pinned.
 */
static int weft_core_register_pages(struct weft_core *core, const struct iovec *memory,
				    uint64_t access, struct fid_mr **mr)
{
	struct weft_thread_cancel_guard guard = { 0 };
	size_t pinned = weft_core_pinned_size(core, memory);
	int ret;

	weft_thread_cancel_defer(&guard);
	ret = fi_mr_reg(core->domain, memory->iov_base, memory->iov_len, access, 0,
			core->next_key++, weft_core_mr_flags(core), mr, (void *)pinned);
	weft_thread_cancel_allow(&guard);
	if (!ret && pinned)
		weft_os_count_pinned((ptrdiff_t)pinned);
	return ret;
}

/*
 * The application's memory can be copied instead, but our own buffers and queue pairs cannot be
 * done without. So the last quarter of what may be locked is left to those.
 */
static bool weft_core_may_pin(const struct weft_core *core, const struct iovec *memory)
{
	size_t pinned = weft_core_pinned_size(core, memory);

	return !pinned || weft_os_count_pinned(0) + pinned <= core->lock_limit / 4 * 3;
}

static struct weft_range weft_core_range(const struct weft_core *core, const struct iovec *memory,
					 struct fid_mr *mr)
{
	bool absolute = core->info->domain_attr->mr_mode & FI_MR_VIRT_ADDR;

	return (struct weft_range){ .addr = absolute ? (uintptr_t)memory->iov_base : 0,
				    .size = memory->iov_len,
				    .key = fi_mr_key(mr) };
}

void *weft_core_register(struct weft_transport *transport, uint32_t link,
			 const struct iovec *memory, uint64_t access, struct weft_range *range)
{
	struct weft_core *core = weft_core_of(transport);
	struct fid_mr *mr;

	if (!weft_core_may_pin(core, memory) || weft_core_register_pages(core, memory, access, &mr))
		return NULL;
	*range = weft_core_range(core, memory, mr);
	return mr;
}

/* Registers memory by its dmabuf. Returns 0 or a negative error. */
static int weft_core_register_dmabuf(struct weft_core *core, struct fi_mr_attr attr,
				     struct weft_dmabuf dmabuf, struct fid_mr **mr)
{
	const struct weft_mr_dmabuf described = { dmabuf.fd, dmabuf.offset, attr.mr_iov->iov_len,
						  (char *)attr.mr_iov->iov_base - dmabuf.offset };

	attr.mr_iov = (const void *)&described;
	/* The file says what the memory is, so libfabric need not know the GPU's driver. */
	attr.iface = FI_HMEM_SYSTEM;
	return dmabuf.fd < 0 ? -FI_ENOSYS : fi_mr_regattr(core->domain, &attr, WEFT_MR_DMABUF, mr);
}

/*
 * By a dmabuf if that can be had, and else as peer memory. Given only an address, the core would
 * export a dmabuf itself, and never close it.
 */
void *weft_core_register_gpu(struct weft_transport *transport, const struct iovec *memory,
			     struct weft_gpu gpu, const struct weft_dmabuf *given, uint64_t access,
			     struct weft_range *range)
{
	struct weft_core *core = weft_core_of(transport);
	struct weft_thread_cancel_guard guard = { 0 };
	const struct fi_mr_attr attr = { .mr_iov = memory,
					 .iov_count = 1,
					 .access = access,
					 .requested_key = core->next_key++,
					 .iface = weft_gpu_driver(gpu)->iface,
					 .device.reserved = gpu.ordinal };
	struct fid_mr *mr = NULL;
	int ret = -FI_ENOSYS;

	weft_thread_cancel_defer(&guard);
	if (FI_MAJOR(core->info->fabric_attr->prov_version) >= WEFT_VERBS_TAKES_DMABUF) {
		bool is_given = given && given->fd >= 0;
		struct weft_dmabuf dmabuf =
			is_given ? *given
				 : weft_dmabuf_export(gpu, memory->iov_base, memory->iov_len);

		ret = weft_core_register_dmabuf(core, attr, dmabuf, &mr);
		if (!is_given)
			weft_dmabuf_close(dmabuf);
	}
	if (ret == -FI_ENOSYS || ret == -FI_EOPNOTSUPP || ret == -EPROTONOSUPPORT)
		ret = fi_mr_regattr(core->domain, &attr, weft_core_mr_flags(core), &mr);
	weft_thread_cancel_allow(&guard);
	if (ret)
		return NULL;
	*range = weft_core_range(core, memory, mr);
	return mr;
}

void weft_core_deregister(void *mr)
{
	struct weft_thread_cancel_guard guard = { 0 };
	struct fid *fid = &((struct fid_mr *)mr)->fid;
	ptrdiff_t pinned = (intptr_t)fid->context;

	weft_thread_cancel_defer(&guard);
	fi_close(fid);
	weft_thread_cancel_allow(&guard);
	if (pinned)
		weft_os_count_pinned(-pinned);
}

static int weft_core_attach_slab(void *owner, void *pages, size_t bytes, void **handle)
{
	struct weft_core *core = owner;
	struct fid_mr *mr;
	int ret = weft_core_register_pages(core, &(struct iovec){ pages, bytes }, FI_SEND | FI_RECV,
					   &mr);

	if (!ret)
		*handle = mr;
	weft_core_check_removal(core, ret);
	return ret;
}

/* Other rails and shared memory take their packets from here too, so a removed device refuses none.
 */
static int weft_core_attach_packets(void *owner, void *pages, size_t bytes, void **handle)
{
	int ret = weft_core_attach_slab(owner, pages, bytes, handle);

	return ((struct weft_core *)owner)->gone ? 0 : ret;
}

/* Without a stage a read or write goes in software, so stages count as the application's memory. */
static int weft_core_attach_stages(void *owner, void *pages, size_t bytes, void **handle)
{
	const struct iovec memory = { pages, bytes };
	struct fid_mr *mr;
	int ret = weft_core_may_pin(owner, &memory)
			  ? weft_core_register_pages(owner, &memory, FI_READ | FI_WRITE, &mr)
			  : -FI_ENOMEM;

	if (!ret)
		*handle = mr;
	return ret;
}

void weft_core_init_pools(struct weft_core *core)
{
	size_t slab_max = core->lock_limit / WEFT_SLABS_IN_LIMIT;
	struct weft_pool_hooks hooks = { weft_core_attach_slab, weft_core_deregister, core,
					 slab_max };
	const struct weft_pool_hooks *pinned = core->transport.needs_local_mr ? &hooks : NULL;
	size_t packet_size = core->transport.limits.packet_size + WEFT_CHECKSUM_SIZE;

	core->receive_size = packet_size;
	weft_pool_init(&core->receives, sizeof(struct weft_rx_buffer) + packet_size, pinned);
	weft_pool_init(&core->reads, sizeof(struct weft_core_read), NULL);
	hooks.attach = weft_core_attach_packets;
	weft_packet_pools_init(&core->transport.packets, packet_size, pinned);
	/*
	 * A further rail sends copies, and the packets that wait for one may hold all that can be
	 * locked. So it pins its first buffer now, of the size that any packet can borrow.
	 */
	if (pinned && core->transport.copies_packets)
		weft_pool_carve(&core->transport.packets.classes[WEFT_PACKET_CLASSES - 1]);
	hooks.attach = weft_core_attach_stages;
	weft_stages_init(&core->transport.stages, &hooks);
}
