#include "progress/domain.h"

#include "message/receive.h"

int weft_domain_open(struct weft_domain *domain, const struct fi_info *info)
{
	int ret = weft_worker_open(&domain->worker, info);

	if (ret)
		return ret;
	domain->prompt = info->domain_attr->data_progress == FI_PROGRESS_AUTO;
	weft_pool_init(&domain->receives, sizeof(struct weft_receive), NULL);
	weft_list_init(&domain->endpoints);
	weft_list_init(&domain->buffering);
	ret = weft_service_start(domain);
	if (ret)
		weft_domain_close(domain);
	return ret;
}

void weft_domain_close(struct weft_domain *domain)
{
	size_t lost;

	weft_service_stop(domain);
	lost = weft_pool_fini(&domain->receives);
	if (lost)
		weft_warn(FI_LOG_DOMAIN, "%zu receives leaked\n", lost);
	weft_worker_close(&domain->worker);
}
