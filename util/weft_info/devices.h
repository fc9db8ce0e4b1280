/* The RDMA devices of this host, and why verbs is not offered on one. */
#ifndef INFO_DEVICES_H
#define INFO_DEVICES_H

#include <stdbool.h>

#include <rdma/fabric.h>

/* With explain, each device that is missing from offers gets a finding. */
void devices_report(const struct fi_info *offers, bool explain);

#endif
