/*
 * Makes FI_VERBS_IFACE and FI_VERBS_DEVICE_NAME choose only an endpoint's own device, and not its
 * rails. The verbs core reads them once, and can never open a device that they exclude. So they are
 * hidden from it while it starts, and applied to its offers here. Any thread may call these.
 */
#ifndef WEFT_VERBS_FILTER_H
#define WEFT_VERBS_FILTER_H

#include <rdma/fabric.h>

/*
 * For when the plug-in is loaded, which is before verbs starts. Does nothing unless rails are
 * named and FI_PROVIDER names exactly us over verbs, so that no other user of verbs is affected.
 */
void weft_verbs_filter_hide(void);

/* Puts the variables back. For after an fi_getinfo of the cores, by when verbs has started. */
void weft_verbs_filter_restore(void);

/* Drops the offers that verbs would not have made. Returns 0 or -FI_ENOMEM. */
int weft_verbs_filter_apply(struct fi_info **offers);

#endif
