/* Small macros for every layer. Arguments may be evaluated twice. Needs no lock. */
#ifndef WEFT_MACROS_H
#define WEFT_MACROS_H

#include <stdbool.h>
#include <stddef.h>

#define WEFT_CACHE_LINE 64

/* With the default of 90%, the compiler takes what follows a dozen of these tests to be rare. */
#define weft_likely(x) __builtin_expect_with_probability(!!(x), 1, 0.99)
#define weft_unlikely(x) __builtin_expect_with_probability(!!(x), 0, 0.99)
/* Forces inlining on the eager path, where a call costs more than the work. */
#define weft_inline inline __attribute__((always_inline))
/* The structure that contains a member, as the kernel's container_of. */
#define weft_owner(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define weft_min(a, b) ((a) < (b) ? (a) : (b))
#define weft_max(a, b) ((a) > (b) ? (a) : (b))
#define weft_count(array) (sizeof(array) / sizeof((array)[0]))

/* Unless told to assume PREFETCHW, which every x86-64 accepts, compilers prefetch only to read. */
static inline void weft_prefetch_to_write(const char *place)
{
#ifdef __x86_64__
	__asm__ volatile("prefetchw %0" : : "m"(*place));
#else
	__builtin_prefetch(place, 1);
#endif
}

#endif
