#include "protocol/small_float.h"

#define DOUBLE_FRACTION_BITS 52
#define DOUBLE_BIAS 1023

union pun {
	uint64_t bits;
	double value;
};

static unsigned small_sign(const struct weft_small_float *format)
{
	return 1U << (format->exponent_bits + format->fraction_bits);
}

/* The first code that is no finite number: infinity if there is one, or else NaN. */
static unsigned small_overflow(const struct weft_small_float *format)
{
	return small_sign(format) - (format->finite ? 1 : 1U << format->fraction_bits);
}

static int small_min_exponent(const struct weft_small_float *format)
{
	return 2 - (1 << (format->exponent_bits - 1));
}

double weft_small_float_decode(const struct weft_small_float *format, unsigned code)
{
	unsigned magnitude = code & (small_sign(format) - 1);
	unsigned field = magnitude >> format->fraction_bits;
	unsigned steps = field ? field - 1 : 0; /* doublings above the subnormal numbers */
	int exponent = small_min_exponent(format) + (int)steps - format->fraction_bits;
	union pun scale = { .bits = (uint64_t)(exponent + DOUBLE_BIAS) << DOUBLE_FRACTION_BITS };
	double value = (magnitude - (steps << format->fraction_bits)) * scale.value;

	if (magnitude == small_overflow(format) && !format->finite)
		value = __builtin_inf();
	else if (magnitude >= small_overflow(format))
		value = __builtin_nan("");
	return code & small_sign(format) ? -value : value;
}

/* When rounding carries out of the fraction, the carry correctly increments the exponent. */
unsigned weft_small_float_encode(const struct weft_small_float *format, double value)
{
	const uint64_t one = 1ULL << DOUBLE_FRACTION_BITS;
	uint64_t bits = (union pun){ .value = value }.bits;
	uint64_t significand = (bits & (one - 1)) | one, code = 0;
	int steps = (int)(bits << 1 >> (DOUBLE_FRACTION_BITS + 1)) - DOUBLE_BIAS -
		    small_min_exponent(format);
	int shift = DOUBLE_FRACTION_BITS - format->fraction_bits + (steps < 0 ? -steps : 0);

	if (__builtin_isnan(value))
		return small_sign(format) - 1;
	if (shift < 64)
		code = (significand + (1ULL << (shift - 1)) - 1 + (significand >> shift & 1)) >>
		       shift;
	if (steps > 0)
		code += (uint64_t)steps << format->fraction_bits;
	if (code > small_overflow(format))
		code = small_overflow(format);
	return (unsigned)code | (bits >> 63 ? small_sign(format) : 0);
}
