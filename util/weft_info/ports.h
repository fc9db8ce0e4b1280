/* The port range of the tcp cores, in which every listener on their rails is made. */
#ifndef INFO_PORTS_H
#define INFO_PORTS_H

#include <stdbool.h>

#include "trial.h"

/* Call it for the core of each rail, and then ports_report. */
void ports_note_core(const char *core);

/* Shows the ranges that are set, and adds a finding for each mistake in them. */
void ports_report(void);

/* Returns whether the core's range is why the trial failed, and if so adds a finding. */
bool ports_explain(const char *core, const struct trial *trial);

#endif
