/* fid_domain. */
#ifndef WEFT_FID_DOMAIN_H
#define WEFT_FID_DOMAIN_H

#include <rdma/fi_domain.h>

#include "api/fid_fabric.h"
#include "progress/workers.h"

struct weft_fid_eq;

struct weft_fid_domain {
	struct fid_domain fid;
	struct weft_fid_fabric *fabric;
	struct fi_info *info;
	atomic_size_t users;
	struct weft_list registered;
	struct weft_fid_eq *eq;
	bool announces_regions;    /* on the EQ */
	_Atomic uint64_t last_key; /* that we gave to a region */
	struct weft_domain shared;
};

int weft_fid_domain_open(struct fid_fabric *fabric, struct fi_info *info,
			 struct fid_domain **domain, void *context);

static inline struct weft_fid_domain *weft_fid_domain(struct fid_domain *fid)
{
	return weft_owner(fid, struct weft_fid_domain, fid);
}

static inline uint32_t weft_api_version(const struct weft_fid_domain *domain)
{
	return domain->fabric->fid.api_version;
}

/* AF_INET or AF_INET6. */
static inline sa_family_t weft_domain_family(const struct weft_fid_domain *domain)
{
	return domain->shared.workers[0]->network->family;
}

/* The interface that the domain's link-local addresses belong to, or 0. */
uint32_t weft_domain_scope(const struct weft_fid_domain *domain);

#endif
