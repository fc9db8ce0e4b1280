#include "api/fid_fabric.h"

#include <stdlib.h>
#include <string.h>

#include "api/fid_domain.h"
#include "api/fid_eq.h"
#include "api/registry.h"
#include "api/sets.h"
#include "config/as_rxm.h"
#include "diag/log.h"

static int weft_fabric_close(struct fid *fid)
{
	struct weft_fid_fabric *fabric = weft_owner(fid, struct weft_fid_fabric, fid.fid);

	if (fabric->users)
		return -FI_EBUSY;
	weft_registry_remove(&fabric->registered);
	free(fabric->attr.name);
	free(fabric->attr.prov_name);
	weft_os_free(fabric);
	return 0;
}

static struct fi_ops weft_fabric_fid_ops =
	WEFT_FID_OPS(weft_fabric_close, WEFT_REFUSED, WEFT_REFUSED, WEFT_REFUSED);

static struct fi_ops_fabric weft_fabric_ops = {
	.size = sizeof(struct fi_ops_fabric),
	.domain = weft_fid_domain_open,
	.passive_ep = WEFT_REFUSED,
	.eq_open = weft_eq_open,
	.wait_open = weft_wait_set_open,
	.trywait = weft_trywait,
	.domain2 = WEFT_REFUSED,
};

int weft_fabric_open(struct fi_fabric_attr *attr, struct fid_fabric **result, void *context)
{
	struct weft_fid_fabric *fabric;

	if (!attr || !attr->name || !attr->prov_name || !result)
		return -FI_EINVAL;
	weft_log_check_import();
	fabric = weft_os_zalloc(sizeof(*fabric));
	if (!fabric)
		return -FI_ENOMEM;
	weft_fid_init(&fabric->fid.fid, FI_CLASS_FABRIC, context, &weft_fabric_fid_ops);
	fabric->fid.ops = &weft_fabric_ops;
	fabric->fid.api_version = attr->api_version;
	weft_list_init(&fabric->registered);
	fabric->attr = *attr;
	fabric->attr.name = strdup(attr->name);
	fabric->attr.prov_name = strdup(attr->prov_name);
	if (!fabric->attr.name || !fabric->attr.prov_name) {
		weft_fabric_close(&fabric->fid.fid);
		return -FI_ENOMEM;
	}
	weft_registry_add_fabric(fabric);
	if (weft_answers_as_rxm())
		weft_inform(FI_LOG_FABRIC, "this is ofi_weft " WEFT_VERSION
					   ", in ofi_rxm's place (FI_OFI_WEFT_AS_RXM)\n");
	*result = &fabric->fid;
	return 0;
}
