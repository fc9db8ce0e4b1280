/* Whether programs get FI_HMEM, and how a GPU's memory would reach the network. */
#ifndef INFO_GPUS_H
#define INFO_GPUS_H

#include <rdma/fabric.h>

/* It loads the GPU's driver, if there is one. Having none is no finding. */
void gpus_report(const struct fi_info *offer);

#endif
