/* Captures the provider's log, so that tests can check its warnings. */
#ifndef SIM_LOG_H
#define SIM_LOG_H

#include "world/process.h"

/* Unless NULL, it sees each warning as the current process logs it. */
extern void (*sim_log_watcher)(const char *text);

/* Forgets the warnings so far. */
void sim_log_clear(void);

/* How many warnings of process (NULL: of any) contain text; "" counts them all. */
unsigned sim_log_count(const struct sim_process *process, const char *text);

/* As sim_log_count, but only those that are printed whatever FI_LOG_LEVEL is. */
unsigned sim_log_count_unconditional(const struct sim_process *process, const char *text);

/* The latest warning of process that contains text, or "". */
const char *sim_log_find(const struct sim_process *process, const char *text);

#endif
