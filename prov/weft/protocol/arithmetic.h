/* The arithmetic of atomic operations. The caller needs no lock. */
#ifndef WEFT_ARITHMETIC_H
#define WEFT_ARITHMETIC_H

#include <stdbool.h>
#include <stddef.h>

enum weft_atomic_form {
	WEFT_ATOMIC_PLAIN,   /* fi_atomic */
	WEFT_ATOMIC_FETCH,   /* fi_fetch_atomic */
	WEFT_ATOMIC_COMPARE, /* fi_compare_atomic */
};

/*
 * The size of one element, or 0 if the combination is not defined. The arguments may be unchecked
 * values from the wire.
 */
size_t weft_arithmetic_size(enum weft_atomic_form form, unsigned datatype, unsigned op);

/*
 * Applies a defined operation to count elements of target, and stores their old values in the array
 * before, unless that is NULL. operand is unused by FI_ATOMIC_READ, and compare by all but the
 * comparing operations. Nothing need be aligned.
 */
void weft_arithmetic_apply(unsigned datatype, unsigned op, void *target, const void *operand,
			   const void *compare, void *before, size_t count);

#endif
