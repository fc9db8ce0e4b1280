/* Registered memory: verbs picks keys and uses addresses; tcp takes keys and uses offsets. */
#include <fcntl.h>

#include "core/objects.h"
#include "gpu/standin.h"
#include "util/fi_compat.h"

static struct sim_region *find(struct sim_domain *domain, uint64_t key)
{
	struct sim_region *region;

	LIST_FOREACH (region, &domain->regions[key % SIM_REGION_BUCKETS], entry) {
		if (region->fid.key == key)
			return region;
	}
	return NULL;
}

static bool covers(const struct sim_region *region, uint64_t offset, size_t length)
{
	return offset <= region->length && length <= region->length - offset;
}

static int region_close(struct fid *fid)
{
	struct sim_region *region = (struct sim_region *)fid;

	sim_object_close(fid, 0);
	if (sim_core.slow_call && region->access & (FI_READ | FI_REMOTE_READ))
		sim_core.slow_call();
	region->closed = true;
	region->domain->fabric->process->locked -= region->locked;
	region->domain->users--;
	if (sim_fabric_is_verbs(region->domain->fabric) && sim_core.keys_linger)
		return 0;
	LIST_REMOVE(region, entry);
	LIST_INSERT_HEAD(&region->domain->revoked, region, entry);
	return 0;
}

static int region_open(struct fid *fid, const void *buffer, size_t length, uint64_t access,
		       uint64_t offset, uint64_t key, uint64_t flags, struct fid_mr **result,
		       void *context)
{
	static struct fi_ops fid_ops = { .size = sizeof(fid_ops), .close = region_close };
	struct sim_domain *domain = (struct sim_domain *)fid;
	struct sim_region *region;
	size_t locked = 0;

	if (sim_core.slow_call && access & (FI_READ | FI_REMOTE_READ))
		sim_core.slow_call();

	sim_object_check(fid);
	if (domain->is_lost)
		return -FI_EIO;
	if (sim_fabric_is_verbs(domain->fabric)) {
		if (random_permille(sim_current->pinning_denial_rate)) {
			sim_current->denials++;
			return -FI_ENOMEM;
		}
		require(!(access & FI_RECV) || sim_current->unforked == buffer,
			"pins buffers of its own that a fork would make copy-on-write");
		locked = buffer == standin_backing(buffer) ? weft_pages_spanned(buffer, length) : 0;
		if (!sim_process_lock(locked))
			return -FI_ENOMEM;
		do
			key = (uint32_t)random_next();
		while (find(domain, key));
	} else if (find(domain, key)) {
		return -FI_ENOKEY;
	}
	region = sim_object_open(sizeof(*region), FI_CLASS_MR, &fid_ops, context);
	if (!region) {
		sim_current->locked -= locked;
		return -FI_ENOMEM;
	}
	region->locked = locked;
	region->fid.key = key;
	region->fid.mem_desc = sim_fabric_is_verbs(domain->fabric) ? region : NULL;
	region->domain = domain;
	region->start = (char *)buffer;
	region->length = length;
	region->access = access;
	LIST_INSERT_HEAD(&domain->regions[key % SIM_REGION_BUCKETS], region, entry);
	domain->users++;
	*result = &region->fid;
	return 0;
}

static int region_open_on_host(struct fid *fid, const void *buffer, size_t length, uint64_t access,
			       uint64_t offset, uint64_t key, uint64_t flags,
			       struct fid_mr **result, void *context)
{
	require(buffer == standin_backing(buffer), "registers a GPU's memory as the host's");
	return region_open(fid, buffer, length, access, offset, key, flags, result, context);
}

/* verbs ignores iface in a domain without FI_HMEM, and has a dmabuf begin at base_addr + offset. */
static int region_open_on_gpu(struct fid *fid, const struct fi_mr_attr *attr, uint64_t flags,
			      struct fid_mr **result)
{
	const struct weft_mr_dmabuf *dmabuf = (const void *)attr->mr_iov;
	struct iovec memory;

	check(((struct sim_domain *)fid)->takes_gpus && attr->iov_count == 1);
	if (flags & WEFT_MR_DMABUF) {
		check(sim_core.release == SIM_RELEASE_2_6 && fcntl(dmabuf->fd, F_GETFD) >= 0);
		memory = (struct iovec){ (char *)dmabuf->base_addr + dmabuf->offset, dmabuf->len };
		sim_core.dmabufs++;
	} else {
		memory = *attr->mr_iov;
		check(attr->iface == FI_HMEM_CUDA);
	}
	check(memory.iov_base ==
	      standin_twin(standin_backing(memory.iov_base), (unsigned)attr->device.cuda));
	return region_open(fid, memory.iov_base, memory.iov_len, attr->access, 0,
			   attr->requested_key, flags, result, attr->context);
}

struct fi_ops_mr sim_region_ops = { .size = sizeof(sim_region_ops),
				    .reg = region_open_on_host,
				    .regattr = region_open_on_gpu };

struct sim_region *sim_region_check(const struct sim_domain *domain, void *descriptor,
				    const void *buffer, size_t length, uint64_t access)
{
	struct sim_region *region = descriptor;

	require(!region || region->domain == domain,
		"posts a descriptor of %s to another domain, on %s", region->domain->rail->name,
		domain->rail->name);
	if (!sim_fabric_is_verbs(domain->fabric))
		return NULL;
	require(region, "posts %zu bytes to verbs with no descriptor", length);
	sim_object_check(&region->fid.fid);
	require(covers(region, (uintptr_t)buffer - (uintptr_t)region->start, length),
		"posts a buffer that lies outside its region");
	require((region->access & access) == access, "posts a buffer without the access for it");
	return region;
}

static bool has_had(struct sim_domain *domain, uint64_t key)
{
	const struct sim_region *region;

	LIST_FOREACH (region, &domain->revoked, entry) {
		if (region->fid.key == key)
			return true;
	}
	return find(domain, key);
}

/* For a key that the domain does not know. */
static void check_not_misplaced(struct sim_domain *domain, uint64_t key)
{
	SIM_EACH_RAIL (rail, domain->rail->host) {
		struct sim_domain *other = rail == domain->rail ? NULL : rail->newest_domain;

		for (; other; other = other->previous)
			require(other->fabric->process != domain->fabric->process ||
					!has_had(other, key) || has_had(domain, key),
				"%s is read on %s with a key of %s", domain->fabric->process->name,
				domain->rail->name, rail->name);
	}
}

void *sim_region_resolve(struct sim_domain *domain, const struct sim_range *range, uint64_t access)
{
	const struct sim_region *region = find(domain, range->key);
	uint64_t address = range->address;

	if (!region)
		check_not_misplaced(domain, range->key);
	if (!region || !(region->access & access))
		return NULL;
	if (sim_fabric_is_verbs(domain->fabric))
		address -= (uintptr_t)region->start;
	return covers(region, address, range->length) ? standin_backing(region->start + address)
						      : NULL;
}
