/* Registered memory: verbs picks keys and uses addresses; tcp takes keys and uses offsets. */
#include "core/objects.h"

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
	region->domain->users--;
	if (!sim_is_verbs() || !sim_core.keys_linger)
		LIST_REMOVE(region, entry);
	return 0;
}

static int region_open(struct fid *fid, const void *buffer, size_t length, uint64_t access,
		       uint64_t offset, uint64_t key, uint64_t flags, struct fid_mr **result,
		       void *context)
{
	static struct fi_ops fid_ops = { .size = sizeof(fid_ops), .close = region_close };
	struct sim_domain *domain = (struct sim_domain *)fid;
	struct sim_region *region;

	if (sim_core.slow_call && access & (FI_READ | FI_REMOTE_READ))
		sim_core.slow_call();

	sim_object_check(fid);
	if (sim_is_verbs()) {
		if (random_permille(sim_current->pinning_denial_rate)) {
			sim_current->denials++;
			return -FI_ENOMEM;
		}
		do
			key = (uint32_t)random_next();
		while (find(domain, key));
	} else if (find(domain, key)) {
		return -FI_ENOKEY;
	}
	region = sim_object_open(sizeof(*region), FI_CLASS_MR, &fid_ops, context);
	if (!region)
		return -FI_ENOMEM;
	region->fid.key = key;
	region->fid.mem_desc = sim_is_verbs() ? region : NULL;
	region->domain = domain;
	region->start = (char *)buffer;
	region->length = length;
	region->access = access;
	LIST_INSERT_HEAD(&domain->regions[key % SIM_REGION_BUCKETS], region, entry);
	domain->users++;
	*result = &region->fid;
	return 0;
}

struct fi_ops_mr sim_region_ops = { .size = sizeof(sim_region_ops), .reg = region_open };

struct sim_region *sim_region_check(void *descriptor, const void *buffer, size_t length,
				    uint64_t access)
{
	struct sim_region *region = descriptor;

	if (!sim_is_verbs())
		return NULL;
	require(region, "posts %zu bytes to verbs with no descriptor", length);
	sim_object_check(&region->fid.fid);
	require(covers(region, (uintptr_t)buffer - (uintptr_t)region->start, length),
		"posts a buffer that lies outside its region");
	require((region->access & access) == access, "posts a buffer without the access for it");
	return region;
}

const void *sim_region_resolve(struct sim_domain *domain, uint64_t key, uint64_t address,
			       size_t length)
{
	const struct sim_region *region = find(domain, key);

	if (!region || !(region->access & FI_REMOTE_READ))
		return NULL;
	if (sim_is_verbs())
		address -= (uintptr_t)region->start;
	return covers(region, address, length) ? region->start + address : NULL;
}
