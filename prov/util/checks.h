/*
 * Assertions of our own invariants, which the Meson option "checks" turns on. Nothing that comes
 * from the wire or from the application may decide one. Needs no lock.
 */
#ifndef WEFT_CHECKS_H
#define WEFT_CHECKS_H

#include <assert.h>

#ifndef WEFT_CHECKS
#define WEFT_CHECKS 0
#endif

/* The condition is compiled in every build, so that it cannot go stale. */
#define weft_assert(condition)             \
	do {                               \
		if (WEFT_CHECKS)           \
			assert(condition); \
	} while (0)

#endif
