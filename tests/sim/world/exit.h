/* A simulated process calls exit(3), in a forked copy of the world. The original goes on. */
#ifndef SIM_EXIT_H
#define SIM_EXIT_H

#include "world/process.h"

/*
 * Fails the test if a thread outlasts the provider's exit handler. check, unless NULL, then runs in
 * the forked copy, at the point where libfabric would unload the cores.
 */
void sim_exit(struct sim_process *process, void (*check)(void));

#endif
