/* Traces and failures. A failure, a crash or a hang prints the command that replays it. */
#ifndef SIM_REPORT_H
#define SIM_REPORT_H

#include "support/check.h"

extern bool sim_tracing;

void sim_report_open(const char *replay);
void sim_report_close(void);

/* Fails a test that never ends. It counts processor time, so a loaded machine cannot trip it. */
void sim_watchdog_start(void);

void sim_print(const char *format, ...) __attribute__((format(printf, 1, 2)));

#define sim_trace(...) (sim_tracing ? sim_print(__VA_ARGS__) : (void)0)

#endif
