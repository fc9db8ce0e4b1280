/* Whether libfabric has loaded the plug-in, from where, and if not, why. */
#ifndef INFO_PLUGIN_H
#define INFO_PLUGIN_H

#include <stdbool.h>
#include <stdint.h>

/* The name that the plug-in has taken, or would take: "ofi_weft" or "ofi_rxm". */
const char *plugin_name(void);

/* Whether it is the plug-in that answers to that name. */
bool plugin_is_in_use(void);

/* Whether libfabric knows a provider, whatever FI_PROVIDER says. version may be NULL. */
bool provider_is_known(const char *name, uint32_t *version);

/* Reports the versions. Returns whether the plug-in is loaded; if not, a finding says why. */
bool plugin_report(void);

#endif
