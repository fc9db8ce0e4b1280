/* The 8- and 16-bit floats, against a reference that rounds by searching a list of their values. */
#include "protocol/arithmetic.h"

#include <math.h>

#include <criterion/criterion.h>
#include <rdma/fi_domain.h>

#include "fakes.h"
#include "util/fi_compat.h"

struct format {
	unsigned datatype, bits, fraction_bits;
	int bias;
	unsigned largest; /* the code of the largest finite value */
	double largest_value;
	bool has_infinity;
};

/* Goes on past the largest code, as rounding does before it overflows. */
static double magnitude_of(const struct format *format, unsigned code)
{
	int field = (int)(code >> format->fraction_bits);
	double fraction =
		ldexp(code & ((1U << format->fraction_bits) - 1), -(int)format->fraction_bits);

	return field ? ldexp(1 + fraction, field - format->bias)
		     : ldexp(fraction, 1 - format->bias);
}

static double value_of(const struct format *format, unsigned code)
{
	unsigned sign = 1U << (format->bits - 1), rest = code & ~sign;
	double value = magnitude_of(format, rest);

	if (rest > format->largest)
		value = format->has_infinity && rest == format->largest + 1 ? INFINITY : NAN;
	return code & sign ? -value : value;
}

static double nearest(const struct format *format, double exact)
{
	unsigned low = 0, high = format->largest + 1;
	double middle, size = fabs(exact);

	if (isnan(exact))
		return exact;
	while (high - low > 1) {
		unsigned half = (low + high) / 2;

		*(magnitude_of(format, half) <= size ? &low : &high) = half;
	}
	middle = (magnitude_of(format, low) + magnitude_of(format, high)) / 2;
	return copysign(
		value_of(format, size < middle || (size == middle && low % 2 == 0) ? low : high),
		exact);
}

static void check(const struct format *format, unsigned op, unsigned a, unsigned b, double exact)
{
	uint16_t wide[] = { (uint16_t)a, (uint16_t)b };
	uint8_t narrow[] = { (uint8_t)a, (uint8_t)b };
	double expected = nearest(format, exact), got;

	if (format->bits == 16)
		weft_arithmetic_apply(format->datatype, op, wide, wide + 1, NULL, NULL, 1);
	else
		weft_arithmetic_apply(format->datatype, op, narrow, narrow + 1, NULL, NULL, 1);
	got = value_of(format, format->bits == 16 ? *wide : *narrow);
	if (isnan(expected) ? !isnan(got) : got != expected || !signbit(got) != !signbit(expected))
		cr_assert_fail("operation %u on %#x and %#x gave %a, not %a", op, a, b, got,
			       expected);
}

/* Every pair of 8-bit values; every 16-bit value with another of about its size, or of any. */
static void check_format(const struct format *format)
{
	cr_assert_eq(value_of(format, format->largest), format->largest_value);
	cr_expect_eq(weft_arithmetic_size(WEFT_ATOMIC_PLAIN, format->datatype, FI_SUM),
		     format->bits / 8);
	cr_expect_eq(weft_arithmetic_size(WEFT_ATOMIC_PLAIN, format->datatype, FI_BOR), 0);

	for (unsigned i = 0; i <= UINT16_MAX; i++) {
		unsigned other = (unsigned)next_random() & (random_below(2) ? 0xffff : 0x8fff);
		unsigned a = format->bits == 8 ? i >> 8 : i,
			 b = format->bits == 8 ? i & 0xff : i ^ other;
		double x = value_of(format, a), y = value_of(format, b);

		check(format, FI_SUM, a, b, x + y);
		check(format, WEFT_DIFF, a, b, x - y);
		check(format, FI_PROD, a, b, x * y);
		check(format, FI_MIN, a, b, y < x ? y : x);
		check(format, FI_LAND, a, b, x != 0 && y != 0);
	}
}

Test(arithmetic, float16)
{
	check_format(&(struct format){ WEFT_FLOAT16, 16, 10, 15, 0x7bff, 65504, true });
}

Test(arithmetic, bfloat16)
{
	check_format(&(struct format){ WEFT_BFLOAT16, 16, 7, 127, 0x7f7f, 0x1.fep127, true });
}

Test(arithmetic, float8_e4m3)
{
	check_format(&(struct format){ WEFT_FLOAT8_E4M3, 8, 3, 7, 0x7e, 448, false });
}

Test(arithmetic, float8_e5m2)
{
	check_format(&(struct format){ WEFT_FLOAT8_E5M2, 8, 2, 15, 0x7b, 57344, true });
}
