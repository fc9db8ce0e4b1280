/* The rails that a domain would open, by the provider's own code. */
#ifndef INFO_RAILS_REPORT_H
#define INFO_RAILS_REPORT_H

#include <stddef.h>

#include <rdma/fabric.h>

/*
 * Lists the rails of a domain on this offer, and what is left out. Returns their number, the
 * offer's own included, or 0 if the variables are wrong and no domain would open.
 */
size_t rails_report(const struct fi_info *offer);

#endif
