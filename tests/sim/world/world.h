/* A simulated world, which runs in one thread, and the memory that the simulator has in it. */
#ifndef SIM_WORLD_H
#define SIM_WORLD_H

#include "support/random.h"
#include "util/macros.h"
#include "world/clock.h"
#include "world/report.h"

/* replay is a format for the command that runs this world again. A failure or crash prints it. */
void sim_world_open(uint64_t seed, const char *replay, ...) __attribute__((format(printf, 2, 3)));
void sim_world_close(void);

/* Zeroed memory for the simulator's own use, which is freed when the world closes. */
void *sim_keep(size_t size);
/* Makes room in an array of count elements for one more. */
void *sim_grow(void *array, size_t count, size_t size);

#endif
