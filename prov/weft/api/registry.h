/*
 * The fabrics and domains that this process has open, oldest first, for fi_getinfo. It has a lock
 * of its own. What it returns is good until the application closes that object.
 */
#ifndef WEFT_REGISTRY_H
#define WEFT_REGISTRY_H

#include "api/fid_domain.h"

void weft_registry_add_fabric(struct weft_fid_fabric *fabric);
void weft_registry_add_domain(struct weft_fid_domain *domain);
void weft_registry_remove(struct weft_list *registered);

/* NULL if it is another provider's, or has been closed. */
const struct weft_fid_fabric *weft_registry_fabric(const struct fid_fabric *fid);
const struct weft_fid_domain *weft_registry_domain(const struct fid_domain *fid);

/* Fills in the offer's fabric and domain, where it has none, with the first that it describes. */
void weft_registry_refer(struct fi_info *offer);

#endif
