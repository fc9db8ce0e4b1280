/* Catches what the provider logs. */
#ifndef SIM_LOG_H
#define SIM_LOG_H

#include "world/process.h"

void sim_log_clear(void);

/* How many warnings of process (NULL: of any) contain text; "" counts them all. */
unsigned sim_log_count(const struct sim_process *process, const char *text);

/* How many of those the user sees at any log level. */
unsigned sim_log_told(const struct sim_process *process, const char *text);

/* The latest of those warnings, or "". */
const char *sim_log_find(const struct sim_process *process, const char *text);

#endif
