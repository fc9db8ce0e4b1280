/*
 * The fabrics and domains that this process has open, oldest first, for fi_getinfo. The registry
 * takes its own lock, so the caller needs none. A returned object is valid until the application
 * closes it.
 */
#ifndef WEFT_REGISTRY_H
#define WEFT_REGISTRY_H

#include "api/fid_domain.h"

void weft_registry_add_fabric(struct weft_fid_fabric *fabric);
void weft_registry_add_domain(struct weft_fid_domain *domain);
void weft_registry_remove(struct weft_list *registered);

/*
 * Our object for a fid from the hints; NULL if the fid is another provider's, or has been closed.
 */
const struct weft_fid_fabric *weft_registry_fabric(const struct fid_fabric *fid);
const struct weft_fid_domain *weft_registry_domain(const struct fid_domain *fid);

/*
 * Points an offer's fabric and domain handles, where unset, to the oldest open fabric and domain
 * that match the offer.
 */
void weft_registry_refer(struct fi_info *offer);

#endif
