/* SPDX-License-Identifier: BSD-2-Clause */
/* Whether processes of this host get shared memory and single copies, and why not. */
#ifndef INFO_LOCAL_H
#define INFO_LOCAL_H

#include "config/params.h"

/* Runs the trial between siblings, and adds a finding for what does not work. None is an error. */
void local_report(const struct weft_params *params);

#endif
