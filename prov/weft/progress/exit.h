/*
 * Exit without fi_close: the domains that are still open drain their endpoints and end their
 * threads before libfabric unloads the cores. Call these without any lock.
 */
#ifndef WEFT_EXIT_H
#define WEFT_EXIT_H

#include "worker/domain.h"

void weft_exit_enlist(struct weft_domain *domain);
void weft_exit_delist(struct weft_domain *domain);
/* Calls visit for each open domain of this process; or for none, if the list is in use just now. */
void weft_exit_visit_domains(void (*visit)(struct weft_domain *domain, void *argument),
			     void *argument);

#endif
