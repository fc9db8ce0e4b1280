/* All the chance in a world, which its seed decides. */
#ifndef SIM_CHANCE_H
#define SIM_CHANCE_H

#include <stdbool.h>
#include <stdint.h>

#include "util/macros.h"

#define SIM_PICK(array) ((array)[sim_below(weft_count(array))])

void sim_seed(uint64_t seed);

uint64_t sim_random(void);
uint64_t sim_below(uint64_t bound);
bool sim_chance(unsigned permille);
/* From 0 to bound, with every order of magnitude about as likely as the next. */
uint64_t sim_spread(uint64_t bound);

#endif
