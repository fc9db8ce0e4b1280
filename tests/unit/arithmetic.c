/* Atomic arithmetic against the pseudo-code of fi_atomic(3), compiled once for each C type. */
#include "protocol/arithmetic.h"

#include <complex.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#include <criterion/criterion.h>
#include <rdma/fi_domain.h>

#include "fakes.h"
#include "util/fi_compat.h"
#include "util/macros.h"

#define OPS (WEFT_DIFF + 1)

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and statements */
#define WHEN(op, condition, value)     \
	case op:                       \
		if (condition)         \
			*addr = value; \
		return true;

#define ANY_TYPE_CASES                                          \
	WHEN(FI_LOR, true, *addr || buf)                        \
	WHEN(FI_LAND, true, *addr &&buf)                        \
	WHEN(FI_LXOR, true, (*addr && !buf) || (!*addr && buf)) \
	WHEN(FI_ATOMIC_READ, false, buf)                        \
	WHEN(FI_ATOMIC_WRITE, true, buf)                        \
	WHEN(FI_CSWAP, compare == *addr, buf)                   \
	WHEN(FI_CSWAP_NE, compare != *addr, buf)

#define ORDERED_CASES                            \
	WHEN(FI_MIN, buf < *addr, buf)           \
	WHEN(FI_MAX, buf > *addr, buf)           \
	WHEN(FI_CSWAP_LE, compare <= *addr, buf) \
	WHEN(FI_CSWAP_LT, compare < *addr, buf)  \
	WHEN(FI_CSWAP_GE, compare >= *addr, buf) \
	WHEN(FI_CSWAP_GT, compare > *addr, buf)

#define COMPLEX_CASES                      \
	ANY_TYPE_CASES                     \
	WHEN(FI_SUM, true, *addr + buf)    \
	WHEN(WEFT_DIFF, true, *addr - buf) \
	WHEN(FI_PROD, true, *addr *buf)

#define REAL_CASES COMPLEX_CASES ORDERED_CASES

/* The overflow built-ins store the wrapped result, for signed types too. */
#define INTEGER_CASES                                              \
	ANY_TYPE_CASES                                             \
	ORDERED_CASES                                              \
	WHEN(FI_BOR, true, *addr | buf)                            \
	WHEN(FI_BAND, true, *addr &buf)                            \
	WHEN(FI_BXOR, true, *addr ^ buf)                           \
	WHEN(FI_MSWAP, true, (buf & compare) | (*addr & ~compare)) \
	case FI_SUM:                                               \
		(void)__builtin_add_overflow(*addr, buf, addr);    \
		return true;                                       \
	case WEFT_DIFF:                                            \
		(void)__builtin_sub_overflow(*addr, buf, addr);    \
		return true;                                       \
	case FI_PROD:                                              \
		(void)__builtin_mul_overflow(*addr, buf, addr);    \
		return true;

/*
 * Runs every operation on random triples, a few elements at a time and at every misalignment.
 * The reference returns false for an operation that C does not define on the type.
 */
#define CHECK_TYPE(datatype, type, CASES, draw, same)                                             \
	static bool reference_##datatype(unsigned op, type *addr, type buf, type compare)         \
	{                                                                                         \
		switch (op) {                                                                     \
			CASES                                                                     \
		}                                                                                 \
		return false;                                                                     \
	}                                                                                         \
	Test(arithmetic, datatype)                                                                \
	{                                                                                         \
		for (unsigned round = 0; round < 400 * OPS; round++) {                            \
			type was[COUNT], buf[COUNT], compare[COUNT], is[COUNT], expected[COUNT];  \
			unsigned op = round % OPS;                                                \
			bool defined = false;                                                     \
			for (int i = 0; i < COUNT; i++) {                                         \
				expected[i] = was[i] = (type)draw(sizeof(type));                  \
				buf[i] = (type)draw(sizeof(type));                                \
				compare[i] = random_below(3) ? (type)draw(sizeof(type)) : was[i]; \
				defined = reference_##datatype(op, &expected[i], buf[i],          \
							       compare[i]);                       \
			}                                                                         \
			if (!check_validity(datatype, op, defined ? sizeof(type) : 0))            \
				continue;                                                         \
			apply_misaligned(datatype, op, sizeof(was), was, buf, compare, is);       \
			for (int i = 0; i < COUNT; i++) {                                         \
				if (!same(is[i], expected[i]))                                    \
					cr_assert_fail("operation %u, round %u", op, round);      \
			}                                                                         \
		}                                                                                 \
	}
/* NOLINTEND(bugprone-macro-parentheses) */

enum {
	COUNT = 3,
	ROOM = COUNT * sizeof(long double complex) + 32
};

static bool check_validity(unsigned datatype, unsigned op, size_t size)
{
	bool compares = op >= FI_CSWAP && op <= FI_MSWAP;

	if (weft_arithmetic_size(WEFT_ATOMIC_COMPARE, datatype, op) != (compares ? size : 0) ||
	    weft_arithmetic_size(WEFT_ATOMIC_FETCH, datatype, op) != (compares ? 0 : size) ||
	    weft_arithmetic_size(WEFT_ATOMIC_PLAIN, datatype, op) !=
		    (compares || op == FI_ATOMIC_READ ? 0 : size))
		cr_assert_fail("validity of operation %u", op);
	return size;
}

/* Also checks the fetched values, and that the bytes around the target are untouched. */
static void apply_misaligned(unsigned datatype, unsigned op, size_t bytes, const void *was,
			     const void *buf, const void *compare, void *is)
{
	static const char zeros[ROOM];
	_Alignas(16) char target[ROOM] = { 0 }, operands[ROOM], compares[ROOM], before[ROOM];
	size_t at = random_below(2) ? 16 : random_below(16);

	memcpy(target + at, was, bytes);
	memcpy(operands + 1, buf, bytes);
	memcpy(compares + 3, compare, bytes);
	weft_arithmetic_apply(datatype, op, target + at, operands + 1, compares + 3, before + 5,
			      COUNT);
	memcpy(is, target + at, bytes);
	memset(target + at, 0, bytes);
	if (memcmp(before + 5, was, bytes) != 0 || memcmp(target, zeros, ROOM) != 0)
		cr_assert_fail("operation %u fetched or overwrote the wrong bytes", op);
}

/* Half of them lie next to 0 or to the sign bit. */
static unsigned __int128 draw_integer(size_t size)
{
	unsigned __int128 edge = (unsigned __int128)random_below(2) << (8 * size - 1);

	if (random_below(2))
		return edge + random_below(5) - 2;
	return (unsigned __int128)next_random() << 64 | next_random();
}

static long double draw_real(size_t size)
{
	static const long double special[] = { 0,         -0.0L, 1,       -1,          INFINITY,
					       -INFINITY, NAN,   FLT_MAX, FLT_TRUE_MIN };

	if (random_below(2))
		return special[random_below(weft_count(special))];
	return ldexpl((long double)(int64_t)next_random(), -(int)random_below(100));
}

/* Products of large parts would depend on whether the compiler fuses multiply and add. */
static long double complex draw_complex(size_t size)
{
	return (long double)random_below(5) - 2 + ((long double)random_below(5) - 2) / 4 * I;
}

#define EQUAL(a, b) ((a) == (b))

static bool same_real(long double a, long double b)
{
	return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
}

CHECK_TYPE(FI_INT8, int8_t, INTEGER_CASES, draw_integer, EQUAL)
CHECK_TYPE(FI_UINT8, uint8_t, INTEGER_CASES, draw_integer, EQUAL)
CHECK_TYPE(FI_INT16, int16_t, INTEGER_CASES, draw_integer, EQUAL)
CHECK_TYPE(FI_UINT16, uint16_t, INTEGER_CASES, draw_integer, EQUAL)
CHECK_TYPE(FI_INT32, int32_t, INTEGER_CASES, draw_integer, EQUAL)
CHECK_TYPE(FI_UINT32, uint32_t, INTEGER_CASES, draw_integer, EQUAL)
CHECK_TYPE(FI_INT64, int64_t, INTEGER_CASES, draw_integer, EQUAL)
CHECK_TYPE(FI_UINT64, uint64_t, INTEGER_CASES, draw_integer, EQUAL)
CHECK_TYPE(FI_INT128, __int128, INTEGER_CASES, draw_integer, EQUAL)
CHECK_TYPE(FI_UINT128, unsigned __int128, INTEGER_CASES, draw_integer, EQUAL)
CHECK_TYPE(FI_FLOAT, float, REAL_CASES, draw_real, same_real)
CHECK_TYPE(FI_DOUBLE, double, REAL_CASES, draw_real, same_real)
CHECK_TYPE(FI_LONG_DOUBLE, long double, REAL_CASES, draw_real, same_real)
CHECK_TYPE(FI_FLOAT_COMPLEX, float complex, COMPLEX_CASES, draw_complex, EQUAL)
CHECK_TYPE(FI_DOUBLE_COMPLEX, double complex, COMPLEX_CASES, draw_complex, EQUAL)
CHECK_TYPE(FI_LONG_DOUBLE_COMPLEX, long double complex, COMPLEX_CASES, draw_complex, EQUAL)

Test(arithmetic, numbers_from_the_wire_are_checked)
{
	cr_expect_eq(weft_arithmetic_size(WEFT_ATOMIC_PLAIN, WEFT_FLOAT8_E5M2 + 1, FI_SUM), 0);
	cr_expect_eq(weft_arithmetic_size(WEFT_ATOMIC_PLAIN, UINT_MAX, FI_SUM), 0);
	cr_expect_eq(weft_arithmetic_size(WEFT_ATOMIC_FETCH, FI_INT8, OPS), 0);
	cr_expect_eq(weft_arithmetic_size(WEFT_ATOMIC_FETCH, FI_INT8, UINT_MAX), 0);
	cr_expect_eq(weft_arithmetic_size((enum weft_atomic_form)3, FI_INT8, FI_SUM), 0);
}

/* A write to the page, even a compare-and-swap that fails, would end the test with a signal. */
Test(arithmetic, reads_and_failed_comparisons_do_not_write)
{
	char *zeros = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char ones[32], before[32];

	cr_assert_neq(zeros, MAP_FAILED);
	memset(ones, 0x41, sizeof(ones));
	for (unsigned datatype = 0; datatype <= WEFT_FLOAT8_E5M2; datatype++) {
		size_t size = weft_arithmetic_size(WEFT_ATOMIC_FETCH, datatype, FI_ATOMIC_READ);

		memset(before, 1, sizeof(before));
		weft_arithmetic_apply(datatype, FI_ATOMIC_READ, zeros, NULL, NULL, before, 1);
		weft_arithmetic_apply(datatype, FI_CSWAP, zeros, ones, ones, NULL, 1);
		weft_arithmetic_apply(datatype, FI_CSWAP_NE, zeros + 1, ones, zeros, NULL, 1);
		cr_expect(size && !memcmp(before, zeros, size), "datatype %u", datatype);
	}
}

enum {
	ADDITIONS = 2000000
};

static void *add_with_the_cpu(void *sum)
{
	for (int i = 0; i < ADDITIONS; i++)
		__atomic_fetch_add((uint64_t *)sum, 1, __ATOMIC_RELAXED);
	return NULL;
}

Test(arithmetic, aligned_words_are_atomic_with_the_cpus_own_atomics)
{
	uint64_t sum = 0, one = 1;
	pthread_t thread;

	cr_assert_eq(pthread_create(&thread, NULL, add_with_the_cpu, &sum), 0);
	for (int i = 0; i < ADDITIONS; i++)
		weft_arithmetic_apply(FI_UINT64, FI_SUM, &sum, &one, NULL, NULL, 1);
	pthread_join(thread, NULL);
	cr_expect_eq(sum, 2 * ADDITIONS);
}
