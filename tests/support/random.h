/* A process's pseudo-random numbers. The seed, 0 at first, decides them all. Not thread-safe. */
#ifndef SUPPORT_RANDOM_H
#define SUPPORT_RANDOM_H

#include "check.h"

#define RANDOM_PICK(array) ((array)[random_below(COUNT_OF(array))])

void random_seed(uint64_t seed);

uint64_t random_next(void);
uint64_t random_below(uint64_t bound);
/* In [0, 1). */
double random_fraction(void);
/* True in so many of a thousand calls. With 0 it draws no number. */
bool random_permille(unsigned permille);
/* From 0 to bound, with every order of magnitude about as likely as the next. */
uint64_t random_spread(uint64_t bound);

/* A hash of value. It does not advance the sequence. */
uint64_t random_hash(uint64_t value);

#endif
