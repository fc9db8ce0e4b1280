/* Converts the 8- and 16-bit floats that C lacks to and from double. Needs no lock. */
#ifndef WEFT_SMALL_FLOAT_H
#define WEFT_SMALL_FLOAT_H

#include <stdbool.h>
#include <stdint.h>

struct weft_small_float {
	uint8_t exponent_bits, fraction_bits;
	bool finite; /* the format has no infinity and only one NaN, as OCP's E4M3 */
};

double weft_small_float_decode(const struct weft_small_float *format, unsigned code);
/* Rounds to nearest, ties to even. */
unsigned weft_small_float_encode(const struct weft_small_float *format, double value);

#endif
