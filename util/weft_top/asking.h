/* Looks at processes, many at a time, and waits for none of them for long. */
#ifndef TOP_ASKING_H
#define TOP_ASKING_H

#include "processes.h"

/* Seconds on the monotonic clock. */
double seconds_now(void);

/*
 * Calls take with a report for each process that has not ended, and gives the report away. It says
 * who the process is, and its state. If that is "running", it has the items of the look; otherwise
 * it has a reason.
 */
void ask_all(const struct process *processes, size_t count,
	     void (*take)(void *context, const struct process *process, json_t *report),
	     void *context);

#endif
