/*
 * fid_domain: the application's handle on a set of workers, from which it opens the other objects.
 */
#ifndef WEFT_FID_DOMAIN_H
#define WEFT_FID_DOMAIN_H

#include <rdma/fi_domain.h>

#include "api/fid_fabric.h"
#include "progress/workers.h"

struct weft_fid_eq;

struct weft_fid_domain {
	struct fid_domain fid;
	struct weft_fid_fabric *fabric;
	struct fi_info *info;        /* our copy of the info that it was opened with */
	atomic_size_t users;         /* objects open in it, which block fi_close */
	struct weft_list registered; /* in the registry's list of open domains */
	struct weft_fid_eq *eq;      /* the bound event queue, or NULL */
	bool announces_regions;      /* FI_REG_MR: registrations are reported on eq */
	_Atomic uint64_t last_key;   /* the last region key that we chose */
	struct weft_domain shared;   /* its workers, and what they share */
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

/* The address of its interface, with which it was opened. Endpoints may listen elsewhere. */
static inline const union weft_sockaddr *weft_domain_address(const struct weft_fid_domain *domain)
{
	return &domain->shared.workers[0]->network->address;
}

/* AF_INET, AF_INET6 or AF_IB. */
static inline sa_family_t weft_domain_family(const struct weft_fid_domain *domain)
{
	return weft_domain_address(domain)->any.sa_family;
}

#endif
