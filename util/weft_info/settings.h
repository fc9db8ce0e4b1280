/* The FI_OFI_WEFT_* variables, read with the provider's own table, and what follows from them. */
#ifndef INFO_SETTINGS_H
#define INFO_SETTINGS_H

#include "config/params.h"
#include "discovery/traits.h"

/* Fills in params as the provider would. Each mistake gets a finding. */
void settings_report(struct weft_params *params);

/* Returns false, and adds a finding, if a key file is named that no domain would open with. */
bool settings_check_key(void);

void protocols_report(const struct weft_params *params, const struct weft_traits *traits);

#endif
