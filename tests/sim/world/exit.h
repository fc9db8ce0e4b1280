/* A simulated process calls exit(3), in a forked copy of the world. The original goes on. */
#ifndef SIM_EXIT_H
#define SIM_EXIT_H

#include "world/process.h"

/*
 * Fails the test if a thread outlasts the provider's exit handler. Then, when libfabric would take
 * the cores away, check runs in the copy, unless it is NULL.
 */
void sim_exit(struct sim_process *process, void (*check)(void));

#endif
