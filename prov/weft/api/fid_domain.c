#include "api/fid_domain.h"

#include "api/attr.h"
#include "api/fid_av.h"
#include "api/fid_counter.h"
#include "api/fid_cq.h"
#include "api/fid_ep.h"
#include "api/fid_eq.h"
#include "api/fid_mr.h"
#include "api/ops_atomic.h"
#include "api/registry.h"
#include "api/sets.h"
#include "util/fi_compat.h"

static int weft_fid_domain_close(struct fid *fid)
{
	struct weft_fid_domain *domain = weft_owner(fid, struct weft_fid_domain, fid.fid);
	struct weft_thread_cancel_guard guard = { 0 };

	if (domain->users)
		return -FI_EBUSY;
	weft_registry_remove(&domain->registered);
	weft_thread_cancel_defer(&guard);
	weft_domain_close(&domain->shared);
	weft_thread_cancel_allow(&guard);
	weft_eq_release(domain->eq);
	domain->fabric->users--;
	fi_freeinfo(domain->info);
	weft_os_free(domain);
	return 0;
}

static int weft_fid_domain_bind(struct fid *fid, struct fid *other, uint64_t flags)
{
	struct weft_fid_domain *domain = weft_owner(fid, struct weft_fid_domain, fid.fid);
	int ret = flags & ~WEFT_REG_MR ? -FI_EBADFLAGS : weft_eq_bind(&domain->eq, other);

	if (!ret)
		domain->announces_regions = flags & WEFT_REG_MR;
	return ret;
}

static struct fi_ops weft_domain_fid_ops = WEFT_FID_OPS(weft_fid_domain_close, weft_fid_domain_bind,
							weft_mr_map_control, WEFT_REFUSED);

static struct fi_ops_domain weft_domain_ops = {
	.size = sizeof(struct fi_ops_domain),
	.av_open = weft_av_open,
	.cq_open = weft_cq_open,
	.endpoint = weft_ep_open,
	.scalable_ep = WEFT_REFUSED,
	.cntr_open = weft_counter_open,
	.poll_open = weft_poll_set_open,
	.stx_ctx = WEFT_REFUSED,
	.srx_ctx = WEFT_REFUSED,
	.query_atomic = weft_atomic_query,
	.query_collective = WEFT_REFUSED,
	.endpoint2 = WEFT_REFUSED,
};

static void weft_fid_domain_explain(const struct fi_info *info, int error)
{
	char text[WEFT_ERR_DATA_SIZE];

	weft_warn(FI_LOG_DOMAIN, "cannot open domain %s: %s\n", info->domain_attr->name,
		  error == -FI_EMFILE ? weft_cause_text(FI_WEFT_NO_DESCRIPTORS, text, sizeof(text))
				      : fi_strerror(-error));
}

int weft_fid_domain_open(struct fid_fabric *fabric, struct fi_info *info,
			 struct fid_domain **result, void *context)
{
	struct weft_thread_cancel_guard guard = { 0 };
	struct weft_fid_domain *domain;
	int ret;

	if (!info || !info->domain_attr || !info->domain_attr->name || !info->fabric_attr ||
	    !result || weft_attr_check(fabric->api_version, info))
		return -FI_EINVAL;
	domain = weft_os_zalloc(sizeof(*domain));
	if (!domain)
		return -FI_ENOMEM;
	domain->info = fi_dupinfo(info);
	weft_thread_cancel_defer(&guard);
	ret = domain->info ? weft_domain_open(&domain->shared, domain->info) : -FI_ENOMEM;
	weft_thread_cancel_allow(&guard);
	if (ret) {
		weft_fid_domain_explain(info, ret);
		fi_freeinfo(domain->info);
		weft_os_free(domain);
		return ret;
	}
	weft_fid_init(&domain->fid.fid, FI_CLASS_DOMAIN, context, &weft_domain_fid_ops);
	domain->fid.ops = &weft_domain_ops;
	domain->fid.mr = &weft_mr_ops;
	domain->fabric = weft_owner(fabric, struct weft_fid_fabric, fid);
	domain->fabric->users++;
	weft_registry_add_domain(domain);
	*result = &domain->fid;
	return 0;
}
