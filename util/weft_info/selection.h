/* What FI_PROVIDER lets through, by libfabric's rules. */
#ifndef INFO_SELECTION_H
#define INFO_SELECTION_H

#include <stdbool.h>

/* Whether ofi_weft may be offered over the core. */
bool selection_admits(const char *core);

/* Whether the core was asked for by name, so that its absence is an error. */
bool selection_demands(const char *core);

/* Adds a finding if FI_PROVIDER hides ofi_weft, or leaves another provider ahead of it. */
void selection_explain(const char *best_core);

#endif
