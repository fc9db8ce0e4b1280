/* fid_domain. */
#ifndef WEFT_FID_DOMAIN_H
#define WEFT_FID_DOMAIN_H

#include "api/fid_fabric.h"
#include "progress/domain.h"

struct weft_fid_eq;

struct weft_fid_domain {
	struct fid_domain fid;
	struct weft_fid_fabric *fabric;
	struct fi_info *info;
	atomic_size_t users;
	struct weft_list registered;
	struct weft_fid_eq *eq;
	bool announces_regions; /* on the EQ */
	uint64_t last_key;
	struct weft_domain engine;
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
	return domain->engine.worker.core.info->addr_format == FI_SOCKADDR_IN6 ? AF_INET6 : AF_INET;
}

/* The interface that the domain's link-local addresses belong to, or 0. */
uint32_t weft_domain_scope(const struct weft_fid_domain *domain);

#endif
