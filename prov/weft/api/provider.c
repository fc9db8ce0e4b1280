/* The plug-in's entry point. */
#include <stdlib.h>
#include <string.h>

#include <rdma/providers/fi_prov.h>

#include "api/fid_fabric.h"
#include "api/getinfo.h"
#include "config/as_rxm.h"
#include "config/params.h"
#include "diag/log.h"
#include "discovery/verbs_filter.h"

struct fi_provider *fi_prov_ini(void);

struct fi_provider weft_provider = {
	.getinfo = weft_getinfo,
	.fabric = weft_fabric_open,
};

/* Assumed, until the first fi_getinfo can find out. */
_Atomic bool weft_log_is_imported = true;

static void take_name(const char *name, uint32_t major_offset)
{
	weft_provider.name = name;
	weft_provider.version = FI_VERSION(major_offset + WEFT_VERSION_MAJOR, WEFT_VERSION_MINOR);
}

/*
 * An FI_PROVIDER that was written to choose ofi_weft over ofi_rxm does the opposite once we have
 * that name. libfabric then never asks us, and the program would only report "no provider".
 */
static void warn_if_deselected(void)
{
	const char *selection = getenv("FI_PROVIDER");
	bool has_rxm = selection && strcasestr(selection, WEFT_RXM_NAME);

	if (selection &&
	    (*selection == '^' ? has_rxm : !has_rxm && strcasestr(selection, WEFT_OWN_NAME)))
		weft_log_always(FI_LOG_WARN, FI_LOG_CORE,
				"FI_PROVIDER=\"%.64s\" leaves ofi_weft out, since %s renames it to "
				"ofi_rxm. Select it by that name, as in 'tcp;ofi_rxm', or unset "
				"that variable\n",
				selection, WEFT_PARAM_AS_RXM);
}

__attribute__((visibility("default"))) struct fi_provider *fi_prov_ini(void)
{
	/* libfabric skips a provider that is older than the version that a program asks for. */
	weft_provider.fi_version = fi_version();
	/* libfabric derives our variables' names from the name that we have when we define them. */
	take_name(WEFT_OWN_NAME, 0);
	weft_params_define();
	if (weft_params_read_as_rxm()) {
		warn_if_deselected();
		take_name(WEFT_RXM_NAME, WEFT_RXM_MAJOR_OFFSET);
	}
	weft_verbs_filter_hide();
	return &weft_provider;
}
