/* The plug-in's entry point. */
#include <rdma/providers/fi_prov.h>

#include "api/fid_fabric.h"
#include "api/getinfo.h"
#include "config/params.h"
#include "diag/log.h"
#include "discovery/verbs_filter.h"

struct fi_provider *fi_prov_ini(void);

struct fi_provider weft_provider = {
	.version = FI_VERSION(WEFT_VERSION_MAJOR, WEFT_VERSION_MINOR),
	.name = "ofi_weft",
	.getinfo = weft_getinfo,
	.fabric = weft_fabric_open,
};

__attribute__((visibility("default"))) struct fi_provider *fi_prov_ini(void)
{
	/* libfabric skips a provider that is older than the version that a program asks for. */
	weft_provider.fi_version = fi_version();
	weft_params_define();
	weft_verbs_filter_hide();
	return &weft_provider;
}
