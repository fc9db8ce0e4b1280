/* What a process with one endpoint needs for a number of peers, set against its limits. */
#ifndef INFO_ESTIMATE_H
#define INFO_ESTIMATE_H

#include "config/params.h"
#include "discovery/traits.h"
#include "trial.h"

/*
 * Reports the budget of connections and the needs. Adds a finding for each limit that is too low,
 * and one if the trial failed for another reason. rails includes the own interface.
 */
void estimate_report(const struct weft_params *params, const struct weft_traits *traits,
		     const struct trial *trial, uint64_t peers, size_t rails);

#endif
