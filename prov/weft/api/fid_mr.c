#include "api/fid_mr.h"

#include "api/fid_counter.h"
#include "api/fid_eq.h"
#include "progress/revoke.h"
#include "util/fi_compat.h"
#include "worker/pin.h"

#define WEFT_REMOTE_ACCESS (FI_REMOTE_READ | FI_REMOTE_WRITE)
/* The registration flags that we accept, and those that FI_HMEM adds. They need no action. */
#define WEFT_MR_FLAGS FI_RMA_EVENT
#define WEFT_MR_GPU_FLAGS (FI_HMEM_DEVICE_ONLY | FI_HMEM_HOST_ALLOC)

struct weft_fid_mr {
	struct fid_mr fid;
	struct weft_fid_domain *domain;
	struct weft_region region;   /* in the domain's table only if it allows remote access */
	struct weft_fid_mr *base;    /* fi_mr_attr.base_mr: the region that contains it, or NULL */
	struct weft_lock refreshing; /* taken before any worker's lock */
	atomic_size_t parts; /* open regions that have it as their base, which block fi_close */
};

static struct weft_fid_mr *weft_mr(struct fid *fid)
{
	return weft_owner(fid, struct weft_fid_mr, fid.fid);
}

static int weft_mr_close(struct fid *fid)
{
	struct weft_fid_mr *mr = weft_mr(fid);

	if (mr->parts)
		return -FI_EBUSY;
	weft_revoke_pins(&mr->domain->shared, &mr->region);
	if (mr->region.access & WEFT_REMOTE_ACCESS)
		weft_revoke_region(&mr->domain->shared, &mr->region);
	weft_counter_release(mr->region.counter);
	weft_dmabuf_close(mr->region.dmabuf);
	if (mr->base)
		mr->base->parts--;
	mr->domain->users--;
	weft_os_free(mr);
	return 0;
}

/* Has the region's next use register it with the devices, and lend it, afresh. */
static void weft_mr_refresh(struct weft_fid_mr *mr)
{
	weft_lock(&mr->refreshing);
	weft_revoke_pins(&mr->domain->shared, &mr->region);
	weft_pins_allow(&mr->domain->shared, &mr->region);
	weft_unlock(&mr->refreshing);
}

static int weft_mr_bind(struct fid *fid, struct fid *other, uint64_t flags)
{
	struct weft_fid_mr *mr = weft_mr(fid);
	struct weft_waitable *waitable = weft_waitable_of(other);

	/* A region serves every endpoint of its domain. */
	if (other && other->fclass == FI_CLASS_EP)
		return 0;
	if (!other || !waitable || other->fclass != FI_CLASS_CNTR || mr->region.counter ||
	    waitable->domain != &mr->domain->shared)
		return -FI_EINVAL;
	if (flags != FI_REMOTE_WRITE)
		return -FI_EBADFLAGS;
	waitable->users++;
	waitable->workers = WEFT_ALL_WORKERS;
	weft_domain_enter(waitable->domain);
	mr->region.counter = &weft_owner(waitable, struct weft_fid_counter, waitable)->counter;
	weft_domain_leave(waitable->domain);
	/* Writes under a lease would not be counted. */
	weft_mr_refresh(mr);
	return 0;
}

static int weft_mr_control(struct fid *fid, int command, void *arg)
{
	const struct weft_region *region = &weft_mr(fid)->region;
	struct fi_mr_raw_attr *raw = arg;
	uint64_t key = htole64(region->key);

	if (command == FI_REFRESH)
		weft_mr_refresh(weft_mr(fid));
	if (command == FI_ENABLE || command == FI_REFRESH)
		return 0;
	if (command != FI_GET_RAW_MR)
		return -FI_ENOSYS;
	if (!raw || !raw->key_size)
		return -FI_EINVAL;
	if (raw->base_addr)
		*raw->base_addr = region->origin;
	return weft_copy_out(raw->raw_key, raw->key_size, &key, sizeof(key));
}

int weft_mr_map_control(struct fid *domain, int command, void *arg)
{
	struct fi_mr_map_raw *map = arg;
	const uint8_t *cursor;

	if (command == FI_UNMAP_KEY)
		return 0;
	if (command != FI_MAP_RAW_MR)
		return -FI_ENOSYS;
	if (!map || !map->raw_key || !map->key || map->key_size != sizeof(uint64_t))
		return -FI_EINVAL;
	cursor = map->raw_key;
	*map->key = weft_take(&cursor, sizeof(uint64_t));
	return 0;
}

static struct fi_ops weft_mr_fid_ops =
	WEFT_FID_OPS(weft_mr_close, weft_mr_bind, weft_mr_control, WEFT_REFUSED);

/* Gives the region its key, and adds it to the domain's table if peers may access it. */
static int weft_mr_enter(struct weft_fid_mr *mr, uint64_t requested_key)
{
	struct weft_fid_domain *domain = mr->domain;
	struct weft_hash *regions = &domain->shared.regions;
	bool our_key = domain->info->domain_attr->mr_mode & (WEFT_MR_BASIC | FI_MR_PROV_KEY);
	int ret = 0;

	mr->region.key = our_key ? ++domain->last_key : requested_key;
	if (!(mr->region.access & WEFT_REMOTE_ACCESS))
		return 0;
	if (mr->region.key == FI_KEY_NOTAVAIL)
		return -FI_EKEYREJECTED;
	weft_domain_enter(&domain->shared);
	if (weft_region_find(regions, mr->region.key))
		ret = -FI_ENOKEY;
	else
		weft_region_add(regions, &mr->region);
	weft_domain_leave(&domain->shared);
	return ret;
}

static bool weft_mr_takes_gpus(const struct weft_fid_domain *domain)
{
	return domain->info->caps & FI_HMEM;
}

/* Opens a region. attr is our own copy, and the dmabuf's file descriptor stays the caller's. */
static int weft_mr_open(struct weft_fid_domain *domain, const struct fi_mr_attr *attr,
			uint64_t flags, struct weft_dmabuf dmabuf, struct fid_mr **result)
{
	const struct iovec *iov = attr->mr_iov;
	struct weft_fid_mr *mr;
	int ret;

	if (flags & ~(WEFT_MR_FLAGS | (weft_mr_takes_gpus(domain) ? WEFT_MR_GPU_FLAGS : 0)))
		return -FI_EBADFLAGS;
	if (!result || attr->iov_count != 1 || !iov || attr->offset ||
	    iov->iov_len > UINTPTR_MAX - (uintptr_t)iov->iov_base)
		return -FI_EINVAL;
	mr = weft_os_zalloc(sizeof(*mr));
	if (!mr)
		return -FI_ENOMEM;
	mr->domain = domain;
	mr->region.access = attr->access;
	mr->region.memory = *iov;
	if (domain->info->domain_attr->mr_mode & (WEFT_MR_BASIC | FI_MR_VIRT_ADDR))
		mr->region.origin = (uintptr_t)iov->iov_base;
	ret = weft_mr_enter(mr, attr->requested_key);
	if (ret) {
		weft_os_free(mr);
		return ret;
	}
	mr->region.dmabuf = weft_dmabuf_duplicate(dmabuf);
	weft_fid_init(&mr->fid.fid, FI_CLASS_MR, attr->context, &weft_mr_fid_ops);
	mr->fid.key = mr->region.key;
	mr->fid.mem_desc = mr->region.self = &mr->region;
	weft_pins_allow(&domain->shared, &mr->region);
	domain->users++;
	/* Set before the event is written, since another thread may read that at once. */
	*result = &mr->fid;
	if (domain->announces_regions)
		ret = weft_eq_announce(domain->eq, FI_MR_COMPLETE,
				       &(struct fi_eq_entry){ &mr->fid.fid, attr->context, 0 }, 0);
	if (ret) {
		*result = NULL;
		weft_mr_close(&mr->fid.fid);
	}
	return ret;
}

static int weft_mr_register_vector(struct fid *fid, const struct iovec *iov, size_t count,
				   uint64_t access, uint64_t offset, uint64_t requested_key,
				   uint64_t flags, struct fid_mr **result, void *context)
{
	const struct fi_mr_attr attr = { .mr_iov = iov,
					 .iov_count = count,
					 .access = access,
					 .offset = offset,
					 .requested_key = requested_key,
					 .context = context };

	return weft_mr_open(weft_owner(fid, struct weft_fid_domain, fid.fid), &attr, flags,
			    (struct weft_dmabuf){ .fd = -1 }, result);
}

static int weft_mr_register(struct fid *fid, const void *memory, size_t size, uint64_t access,
			    uint64_t offset, uint64_t requested_key, uint64_t flags,
			    struct fid_mr **result, void *context)
{
	const struct iovec iov = { (void *)memory, size };

	return weft_mr_register_vector(fid, &iov, 1, access, offset, requested_key, flags, result,
				       context);
}

static bool weft_mr_contains(const struct weft_fid_mr *base, const struct fi_mr_attr *attr)
{
	const struct iovec *whole = &base->region.memory, *part = attr->mr_iov;
	uintptr_t offset;

	if (!part || !attr->iov_count)
		return false;
	offset = (uintptr_t)part->iov_base - (uintptr_t)whole->iov_base;
	return offset <= whole->iov_len && part->iov_len <= whole->iov_len - offset;
}

/*
 * Turns the description of a dmabuf into that of its memory. Short transfers are copied by the
 * GPU's driver, so one that has no address is refused. Returns 0 or a negative error.
 */
static int weft_mr_read_dmabuf(const struct fi_mr_attr *attr, struct iovec *memory,
			       struct weft_dmabuf *dmabuf)
{
	const struct weft_mr_dmabuf *given = (const void *)attr->mr_iov;

	if (!given || attr->iov_count != 1 || given->fd < 0)
		return -FI_EINVAL;
	if (!given->base_addr) {
		weft_warn(FI_LOG_MR, "a dmabuf must be mapped, with its address in base_addr\n");
		return -FI_EOPNOTSUPP;
	}
	*memory = (struct iovec){ (char *)given->base_addr + given->offset, given->len };
	*dmabuf = (struct weft_dmabuf){ given->fd, given->offset };
	return 0;
}

static int weft_mr_register_attr(struct fid *fid, const struct fi_mr_attr *attr, uint64_t flags,
				 struct fid_mr **result)
{
	struct weft_fid_domain *domain = weft_owner(fid, struct weft_fid_domain, fid.fid);
	uint32_t version = weft_api_version(domain);
	struct weft_dmabuf dmabuf = { .fd = -1 };
	struct fi_mr_attr own = { 0 };
	struct iovec memory;
	struct fid_mr *base;
	int ret;

	if (!attr || (version >= FI_VERSION(1, 5) && attr->auth_key_size))
		return -FI_EINVAL;
	memcpy(&own, attr, offsetof(struct fi_mr_attr, auth_key_size));
	/* Without FI_HMEM, fi_mr(3) has iface ignored. */
	if (weft_mr_takes_gpus(domain) && attr->iface != FI_HMEM_SYSTEM &&
	    !weft_gpus_have(attr->iface)) {
		weft_warn(FI_LOG_MR, "no driver for the memory of interface %d works\n",
			  attr->iface);
		return -FI_ENOSYS;
	}
	if (flags & WEFT_MR_DMABUF && weft_mr_takes_gpus(domain)) {
		ret = weft_mr_read_dmabuf(attr, &memory, &dmabuf);
		if (ret)
			return ret;
		own.mr_iov = &memory;
		flags &= ~WEFT_MR_DMABUF;
	}
	base = version >= FI_VERSION(2, 0) ? weft_mr_attr_tail(attr)->base_mr : NULL;
	if (base &&
	    (base->fid.ops != &weft_mr_fid_ops || !weft_mr_contains(weft_mr(&base->fid), &own)))
		return -FI_EINVAL;
	ret = weft_mr_open(domain, &own, flags, dmabuf, result);
	if (!ret && base) {
		weft_mr(&(*result)->fid)->base = weft_mr(&base->fid);
		weft_mr(&base->fid)->parts++;
	}
	return ret;
}

struct fi_ops_mr weft_mr_ops = {
	.size = sizeof(struct fi_ops_mr),
	.reg = weft_mr_register,
	.regv = weft_mr_register_vector,
	.regattr = weft_mr_register_attr,
};
