/*
 * An operation is written once for all datatypes: it compares, picks or combines elements, and
 * only those three steps know how a datatype is laid out.
 */
#include "protocol/arithmetic.h"

#include <pthread.h>
#include <stdint.h>
#include <string.h>

#include <rdma/fi_domain.h>

#include "protocol/small_float.h"
#include "util/fi_compat.h"

typedef unsigned __int128 wide_t;

union element {
	uint8_t u8;
	uint16_t u16;
	uint32_t u32;
	uint64_t u64;
	wide_t u128;
	float f;
	double d;
	long double l;
	float _Complex fc;
	double _Complex dc;
	long double _Complex lc;
};

enum family {
	SIGNED,
	UNSIGNED,
	REAL,
	COMPLEX
};

struct datatype {
	uint8_t size;
	enum family family;
	struct weft_small_float small;
};

static const struct datatype datatypes[] = {
	[FI_INT8] = { .size = 1, .family = SIGNED },
	[FI_UINT8] = { .size = 1, .family = UNSIGNED },
	[FI_INT16] = { .size = 2, .family = SIGNED },
	[FI_UINT16] = { .size = 2, .family = UNSIGNED },
	[FI_INT32] = { .size = 4, .family = SIGNED },
	[FI_UINT32] = { .size = 4, .family = UNSIGNED },
	[FI_INT64] = { .size = 8, .family = SIGNED },
	[FI_UINT64] = { .size = 8, .family = UNSIGNED },
	[FI_INT128] = { .size = 16, .family = SIGNED },
	[FI_UINT128] = { .size = 16, .family = UNSIGNED },
	[FI_FLOAT] = { .size = sizeof(float), .family = REAL },
	[FI_DOUBLE] = { .size = sizeof(double), .family = REAL },
	[FI_LONG_DOUBLE] = { .size = sizeof(long double), .family = REAL },
	[FI_FLOAT_COMPLEX] = { .size = 2 * sizeof(float), .family = COMPLEX },
	[FI_DOUBLE_COMPLEX] = { .size = 2 * sizeof(double), .family = COMPLEX },
	[FI_LONG_DOUBLE_COMPLEX] = { .size = 2 * sizeof(long double), .family = COMPLEX },
	[WEFT_FLOAT16] = { 2, REAL, { .exponent_bits = 5, .fraction_bits = 10 } },
	[WEFT_BFLOAT16] = { 2, REAL, { .exponent_bits = 8, .fraction_bits = 7 } },
	[WEFT_FLOAT8_E4M3] = { 1,
			       REAL,
			       { .exponent_bits = 4, .fraction_bits = 3, .finite = true } },
	[WEFT_FLOAT8_E5M2] = { 1, REAL, { .exponent_bits = 5, .fraction_bits = 2 } },
};

#define BIT(op) (1U << (op))
#define BITWISE_OPS (BIT(FI_BOR) | BIT(FI_BAND) | BIT(FI_BXOR) | BIT(FI_MSWAP))
#define ORDERING_OPS                                                                          \
	(BIT(FI_MIN) | BIT(FI_MAX) | BIT(FI_CSWAP_LE) | BIT(FI_CSWAP_LT) | BIT(FI_CSWAP_GE) | \
	 BIT(FI_CSWAP_GT))

static bool takes_compare(unsigned op)
{
	return op >= FI_CSWAP && op <= FI_MSWAP;
}

size_t weft_arithmetic_size(enum weft_atomic_form form, unsigned datatype, unsigned op)
{
	static const unsigned undefined[] = {
		[REAL] = BITWISE_OPS,
		[COMPLEX] = BITWISE_OPS | ORDERING_OPS,
	};

	if ((unsigned)form > WEFT_ATOMIC_COMPARE || op > WEFT_DIFF ||
	    datatype >= sizeof(datatypes) / sizeof(*datatypes))
		return 0;
	if (takes_compare(op) != (form == WEFT_ATOMIC_COMPARE) ||
	    (op == FI_ATOMIC_READ && form != WEFT_ATOMIC_FETCH))
		return 0;
	return undefined[datatypes[datatype].family] & BIT(op) ? 0 : datatypes[datatype].size;
}

/* Integers are worked on as unsigned bits: they wrap, and signed results have the same bits. */
static wide_t bits_get(const union element *element, size_t size)
{
	switch (size) {
	case 1:
		return element->u8;
	case 2:
		return element->u16;
	case 4:
		return element->u32;
	case 8:
		return element->u64;
	default:
		return element->u128;
	}
}

static void bits_set(union element *element, size_t size, wide_t bits)
{
	if (size == 1)
		element->u8 = (uint8_t)bits;
	else if (size == 2)
		element->u16 = (uint16_t)bits;
	else if (size == 4)
		element->u32 = (uint32_t)bits;
	else if (size == 8)
		element->u64 = (uint64_t)bits;
	else
		element->u128 = bits;
}

static double small_get(unsigned datatype, const union element *element)
{
	const struct datatype *type = &datatypes[datatype];

	return weft_small_float_decode(&type->small, (unsigned)bits_get(element, type->size));
}

static void small_set(unsigned datatype, union element *element, double value)
{
	const struct datatype *type = &datatypes[datatype];

	bits_set(element, type->size, weft_small_float_encode(&type->small, value));
}

/* Widens a value of any floating datatype without rounding, so that it can be compared. */
static long double _Complex float_get(unsigned datatype, const union element *element)
{
	switch (datatype) {
	case FI_FLOAT:
		return element->f;
	case FI_DOUBLE:
		return element->d;
	case FI_LONG_DOUBLE:
		return element->l;
	case FI_FLOAT_COMPLEX:
		return element->fc;
	case FI_DOUBLE_COMPLEX:
		return element->dc;
	case FI_LONG_DOUBLE_COMPLEX:
		return element->lc;
	default:
		return small_get(datatype, element);
	}
}

enum order {
	LESS = 1,
	EQUAL = 2,
	GREATER = 4,
	UNORDERED = 8
};

static enum order order_of(unsigned datatype, const union element *a, const union element *b)
{
	const struct datatype *type = &datatypes[datatype];
	long double _Complex x, y;

	if (type->family == SIGNED || type->family == UNSIGNED) {
		/* With the sign bit flipped, signed numbers are in unsigned order. */
		wide_t flip = (wide_t)(type->family == SIGNED) << (8 * type->size - 1);
		wide_t left = bits_get(a, type->size) ^ flip,
		       right = bits_get(b, type->size) ^ flip;

		if (left == right)
			return EQUAL;
		return left < right ? LESS : GREATER;
	}
	x = float_get(datatype, a);
	y = float_get(datatype, b);
	if (x == y)
		return EQUAL;
	if (__real__ x < __real__ y)
		return LESS;
	return __real__ x > __real__ y ? GREATER : UNORDERED;
}

/*
 * The operations that are the same C expression for every type. x and y must have no side effects.
 */
#define COMBINE(op, x, y)                \
	((op) == FI_SUM      ? (x) + (y) \
	 : (op) == WEFT_DIFF ? (x) - (y) \
	 : (op) == FI_PROD   ? (x) * (y) \
			     : logical(op, (x) != 0, (y) != 0))

static bool logical(unsigned op, bool x, bool y)
{
	if (op == FI_LXOR)
		return x != y;
	return op == FI_LOR ? x || y : x && y;
}

static wide_t combine_bits(unsigned op, wide_t held, wide_t operand, wide_t mask)
{
	switch (op) {
	case FI_BOR:
		return held | operand;
	case FI_BAND:
		return held & operand;
	case FI_BXOR:
		return held ^ operand;
	case FI_MSWAP:
		return (operand & mask) | (held & ~mask);
	default:
		return COMBINE(op, held, operand);
	}
}

/* Computes in the datatype's own precision, since a wider type would round twice. */
static void combine_floats(unsigned datatype, unsigned op, union element *a, const union element *b)
{
	switch (datatype) {
	case FI_FLOAT:
		a->f = COMBINE(op, a->f, b->f);
		break;
	case FI_DOUBLE:
		a->d = COMBINE(op, a->d, b->d);
		break;
	case FI_LONG_DOUBLE:
		a->l = COMBINE(op, a->l, b->l);
		break;
	case FI_FLOAT_COMPLEX:
		a->fc = COMBINE(op, a->fc, b->fc);
		break;
	case FI_DOUBLE_COMPLEX:
		a->dc = COMBINE(op, a->dc, b->dc);
		break;
	case FI_LONG_DOUBLE_COMPLEX:
		a->lc = COMBINE(op, a->lc, b->lc);
		break;
	default:
		/*
		 * The 8- and 16-bit floats. A double has over twice their precision, so rounding to
		 * it first is harmless.
		 */
		small_set(datatype, a, COMBINE(op, small_get(datatype, a), small_get(datatype, b)));
	}
}

struct operation {
	unsigned datatype, op;
	size_t size;
	union element operand, compare;
};

/*
 * Replaces *value, the target's old value, with its new one. False if the target must not be
 * written.
 */
static bool advance(const struct operation *operation, union element *value)
{
	/*
	 * For each op, the results of a comparison with the target on which the operand replaces
	 * it. FI_MIN and FI_MAX compare the operand; the swaps compare the compare value.
	 */
	static const unsigned replaces_when[WEFT_DIFF + 1] = {
		[FI_MIN] = LESS,
		[FI_MAX] = GREATER,
		[FI_CSWAP] = EQUAL,
		[FI_CSWAP_NE] = LESS | GREATER | UNORDERED,
		[FI_CSWAP_LE] = LESS | EQUAL,
		[FI_CSWAP_LT] = LESS,
		[FI_CSWAP_GE] = GREATER | EQUAL,
		[FI_CSWAP_GT] = GREATER,
	};
	const union element *operand = &operation->operand, *compare = &operation->compare;
	unsigned datatype = operation->datatype, op = operation->op;
	size_t size = operation->size;

	if (op == FI_ATOMIC_READ)
		return false;
	if (replaces_when[op] &&
	    !(replaces_when[op] & order_of(datatype, takes_compare(op) ? compare : operand, value)))
		return false;

	if (replaces_when[op] || op == FI_ATOMIC_WRITE)
		*value = *operand;
	else if (datatypes[datatype].family >= REAL)
		combine_floats(datatype, op, value, operand);
	else
		bits_set(value, size,
			 combine_bits(op, bits_get(value, size), bits_get(operand, size),
				      bits_get(compare, size)));
	return true;
}

/*
 * A compare-and-swap loop, since the application or another worker may be using the CPU's atomics
 * on the same word.
 */
#define UPDATE_WORD(type, member)                                                               \
	do {                                                                                    \
		held->member = __atomic_load_n((type *)target, __ATOMIC_SEQ_CST);               \
		do                                                                              \
			next = *held;                                                           \
		while (advance(operation, &next) &&                                             \
		       !__atomic_compare_exchange_n((type *)target, &held->member, next.member, \
						    true, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)); \
	} while (0)

/*
 * Guards elements that are too wide or misaligned for the CPU's atomics. It is process-wide,
 * because fi_atomic(3) counts all instances of a domain as one.
 */
static pthread_mutex_t awkward_lock = PTHREAD_MUTEX_INITIALIZER;

static bool is_word(const void *target, size_t size)
{
	return size <= sizeof(uint64_t) && !((uintptr_t)target & (size - 1));
}

/* Updates one element, and stores its old value in *held. */
static void update(const struct operation *operation, void *target, union element *held)
{
	size_t size = operation->size;
	union element next;

	switch (is_word(target, size) ? size : 0) {
	case 1:
		UPDATE_WORD(uint8_t, u8);
		break;
	case 2:
		UPDATE_WORD(uint16_t, u16);
		break;
	case 4:
		UPDATE_WORD(uint32_t, u32);
		break;
	case 8:
		UPDATE_WORD(uint64_t, u64);
		break;
	default:
		memcpy(held, target, size);
		next = *held;
		if (advance(operation, &next))
			memcpy(target, &next, size);
	}
}

void weft_arithmetic_apply(unsigned datatype, unsigned op, void *target, const void *operand,
			   const void *compare, void *before, size_t count)
{
	struct operation operation = { .datatype = datatype, .op = op };
	size_t size = datatypes[datatype].size;
	bool awkward = !is_word(target, size);
	union element held;

	operation.size = size;
	memset(&held, 0, sizeof(held));
	if (awkward)
		pthread_mutex_lock(&awkward_lock);
	for (size_t at = 0; at < count * size; at += size) {
		if (op != FI_ATOMIC_READ)
			memcpy(&operation.operand, (const char *)operand + at, size);
		if (takes_compare(op))
			memcpy(&operation.compare, (const char *)compare + at, size);
		update(&operation, (char *)target + at, &held);
		if (before)
			memcpy((char *)before + at, &held, size);
	}
	if (awkward)
		pthread_mutex_unlock(&awkward_lock);
}
