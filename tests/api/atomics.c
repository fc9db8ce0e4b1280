/* Atomics from end to end: fi_atomic(3). The unit tests try the arithmetic on awkward values. */
#include <complex.h>

#include "harness/test.h"

#define ELEMENTS 4
#define WIDEST sizeof(long double complex)

enum form {
	PLAIN,
	FETCH,
	COMPARE,
	FORMS
};

/* For each type: its size, and how it stores a small number. */
#define TYPES(X)                             \
	X(FI_INT8, int8_t)                   \
	X(FI_UINT8, uint8_t)                 \
	X(FI_INT16, int16_t)                 \
	X(FI_UINT16, uint16_t)               \
	X(FI_INT32, int32_t)                 \
	X(FI_UINT32, uint32_t)               \
	X(FI_INT64, int64_t)                 \
	X(FI_UINT64, uint64_t)               \
	X(FI_INT128, __int128)               \
	X(FI_UINT128, unsigned __int128)     \
	X(FI_FLOAT, float)                   \
	X(FI_DOUBLE, double)                 \
	X(FI_LONG_DOUBLE, long double)       \
	X(FI_FLOAT_COMPLEX, float complex)   \
	X(FI_DOUBLE_COMPLEX, double complex) \
	X(FI_LONG_DOUBLE_COMPLEX, long double complex)

#define DEFINE_ACCESS(datatype, type)                                         \
	static void store_##datatype(void *array, size_t i, int value)        \
	{                                                                     \
		((type *)array)[i] = (type)value;                             \
	}                                                                     \
	static bool equals_##datatype(const void *array, size_t i, int value) \
	{                                                                     \
		return ((const type *)array)[i] == (type)value;               \
	}
TYPES(DEFINE_ACCESS)

#define DESCRIBE(datatype, type) { datatype, sizeof(type), store_##datatype, equals_##datatype },
static const struct type {
	enum fi_datatype datatype;
	size_t size;
	void (*store)(void *array, size_t i, int value);
	bool (*equals)(const void *array, size_t i, int value);
} types[] = { TYPES(DESCRIBE) };

static const int targets[ELEMENTS] = { 6, 5, 0, 9 }, operands[ELEMENTS] = { 3, 12, 7, 0 },
		 compares[ELEMENTS] = { 6, 9, 0, 2 };

static const int outcomes[][ELEMENTS] = {
	[FI_MIN] = { 3, 5, 0, 0 },         [FI_MAX] = { 6, 12, 7, 9 },
	[FI_SUM] = { 9, 17, 7, 9 },        [FI_PROD] = { 18, 60, 0, 0 },
	[FI_LOR] = { 1, 1, 1, 1 },         [FI_LAND] = { 1, 1, 0, 0 },
	[FI_BOR] = { 7, 13, 7, 9 },        [FI_BAND] = { 2, 4, 0, 0 },
	[FI_LXOR] = { 0, 0, 1, 1 },        [FI_BXOR] = { 5, 9, 7, 9 },
	[FI_ATOMIC_READ] = { 6, 5, 0, 9 }, [FI_ATOMIC_WRITE] = { 3, 12, 7, 0 },
	[FI_CSWAP] = { 3, 5, 7, 9 },       [FI_CSWAP_NE] = { 6, 12, 0, 0 },
	[FI_CSWAP_LE] = { 3, 5, 7, 0 },    [FI_CSWAP_LT] = { 6, 5, 0, 0 },
	[FI_CSWAP_GE] = { 3, 12, 7, 9 },   [FI_CSWAP_GT] = { 6, 12, 0, 9 },
	[FI_MSWAP] = { 2, 12, 0, 9 },
};

static bool is_defined(enum form form, enum fi_datatype datatype, enum fi_op op)
{
	bool is_complex = datatype == FI_FLOAT_COMPLEX || datatype == FI_DOUBLE_COMPLEX ||
			  datatype == FI_LONG_DOUBLE_COMPLEX;
	bool is_real = datatype == FI_FLOAT || datatype == FI_DOUBLE || datatype == FI_LONG_DOUBLE;

	if ((form == COMPARE) != (op >= FI_CSWAP) || (form == PLAIN && op == FI_ATOMIC_READ))
		return false;
	if (op == FI_BOR || op == FI_BAND || op == FI_BXOR || op == FI_MSWAP)
		return !is_real && !is_complex;
	return !is_complex || !(op == FI_MIN || op == FI_MAX || op >= FI_CSWAP_LE);
}

static void check_validity(struct node *node, enum form form, const struct type *type,
			   enum fi_op op)
{
	static const uint64_t flags[FORMS] = { 0, FI_FETCH_ATOMIC, FI_COMPARE_ATOMIC };
	static __typeof__(fi_atomicvalid) *const calls[FORMS] = { fi_atomicvalid,
								  fi_fetch_atomicvalid,
								  fi_compare_atomicvalid };
	int expected = is_defined(form, type->datatype, op) ? 0 : -FI_EOPNOTSUPP;
	struct fi_atomic_attr attr;
	size_t count;

	check_equal(calls[form](node->ep, type->datatype, op, &count), expected);
	check_equal(fi_query_atomic(node->domain, type->datatype, op, &attr, flags[form]),
		    expected);
	check(expected || (attr.size == type->size && attr.count == count && count >= ELEMENTS));
}

static void try_atomic(struct node *from, const struct region *region, enum form form,
		       const struct type *type, enum fi_op op, struct transfer transfer)
{
	_Alignas(WIDEST) uint8_t operand[ELEMENTS * WIDEST] = { 0 },
						    compare[sizeof(operand)] = { 0 };
	_Alignas(WIDEST) uint8_t result[sizeof(operand)];
	size_t size = ELEMENTS * type->size;
	struct op *started;

	memset(result, BLANK, sizeof(result));
	memset(region->bytes, BLANK, region->size);
	for (size_t i = 0; i < ELEMENTS; i++) {
		type->store(region->bytes, i, targets[i]);
		type->store(operand, i, operands[i]);
		type->store(compare, i, compares[i]);
	}
	transfer.refusal = is_defined(form, type->datatype, op) ? 0 : FI_EOPNOTSUPP;
	started = ATOMIC(from, region, type->datatype, op, ELEMENTS, type->size,
			 op == FI_ATOMIC_READ ? NULL : operand, form == COMPARE ? compare : NULL,
			 form == PLAIN ? NULL : result, transfer);
	if (transfer.refusal)
		return;
	if (transfer.flags & FI_INJECT || transfer.call == CALL_INJECT) {
		memset(operand, BLANK, sizeof(operand));
		memset(compare, BLANK, sizeof(compare));
	}
	succeeds(transfer.call == CALL_INJECT ? READ(from, region, .flags = FI_FENCE) : started);
	for (size_t i = 0; i < ELEMENTS; i++) {
		check(type->equals(region->bytes, i, outcomes[op][i]));
		check(form == PLAIN || type->equals(result, i, targets[i]));
	}
	check(is_blank(region->bytes + size, region->size - size));
	check(is_blank(result + size, sizeof(result) - size));
}

API_TEST(atomics, every_operation_on_every_type)
{
	struct node *a = NODE(), *b = NODE();
	struct region *region = region_open(b, ELEMENTS * WIDEST, REMOTE_ACCESS);

	for (size_t i = 0; i < COUNT_OF(types) * FORMS; i++) {
		for (enum fi_op op = FI_MIN; op <= FI_MSWAP; op++) {
			during("datatype %d, form %zu, op %d", types[i / FORMS].datatype, i % FORMS,
			       op);
			check_validity(a, i % FORMS, &types[i / FORMS], op);
			try_atomic(a, region, i % FORMS, &types[i / FORMS], op,
				   (struct transfer){ 0 });
		}
	}
}

TOUR_TEST(atomics, every_call_and_shape)
{
	static const struct transfer ways[] = {
		{ .call = CALL_MSG, .flags = FI_INJECT },
		{ .call = CALL_PLAIN },
		{ .call = CALL_VECTOR, .pieces = 2 },
		{ .call = CALL_VECTOR, .pieces = 4 },
		{ .call = CALL_MSG, .ranges = 4 },
		{ .call = CALL_MSG, .pieces = 3, .ranges = 2, .flags = FI_DELIVERY_COMPLETE },
	};
	static const struct {
		enum form form;
		enum fi_op op;
	} kinds[] = { { COMPARE, FI_CSWAP_NE },
		      { PLAIN, FI_SUM },
		      { FETCH, FI_PROD },
		      { FETCH, FI_ATOMIC_READ } };
	struct node *a = NODE(), *b = NODE();
	struct region *regions[] = { region_open(b, ELEMENTS * WIDEST, REMOTE_ACCESS),
				     region_open(a, ELEMENTS * WIDEST, REMOTE_ACCESS) };

	for (size_t i = 0; i < COUNT_OF(ways) * COUNT_OF(kinds); i++) {
		const struct type *type = &types[i % COUNT_OF(types)];
		size_t kind = i % COUNT_OF(kinds);

		during("way %zu, kind %zu", i / COUNT_OF(kinds), kind);
		for (size_t r = 0; r < COUNT_OF(regions); r++)
			try_atomic(a, regions[r], kinds[kind].form, type, kinds[kind].op,
				   ways[i / COUNT_OF(kinds)]);
	}
	try_atomic(a, regions[0], PLAIN, &types[2], FI_BXOR,
		   (struct transfer){ .call = CALL_INJECT });
}

API_TEST(atomics, the_valid_count_is_the_limit)
{
	struct node *a = NODE(), *b = NODE(.settings = "EAGER_LIMIT=0");
	struct region *region;
	uint8_t *operand, *result;
	size_t count;

	must(fi_compare_atomicvalid(a->ep, FI_UINT8, FI_CSWAP_NE, &count));
	region = region_open(b, count + 1, REMOTE_ACCESS);
	operand = allocate(count + 1);
	result = allocate(count + 1);
	pattern_fill(operand, count + 1, 1, 0);
	ATOMIC(a, region, FI_UINT8, FI_CSWAP_NE, count + 1, 1, operand, operand, result,
	       .transfer.refusal = FI_EMSGSIZE);
	succeeds(ATOMIC(a, region, FI_UINT8, FI_CSWAP_NE, count, 1, operand, operand,
			.result = result));
	check(is_blank(result, count) && pattern_matches(region->bytes, count, 1, 0));
	free(operand);
	free(result);
}

API_TEST(atomics, queries_refuse_what_is_not_defined)
{
	struct node *a = NODE();
	struct fi_atomic_attr attr;
	size_t count;

	check_equal(fi_atomicvalid(a->ep, 200, FI_SUM, &count), -FI_EOPNOTSUPP);
	check_equal(fi_atomicvalid(a->ep, FI_INT8, 200, &count), -FI_EOPNOTSUPP);
	check_equal(fi_query_atomic(a->domain, FI_INT8, FI_SUM, &attr, FI_TAGGED), -FI_EOPNOTSUPP);
	check_equal(fi_query_atomic(a->domain, FI_INT8, FI_SUM, &attr,
				    FI_FETCH_ATOMIC | FI_COMPARE_ATOMIC),
		    -FI_EBADFLAGS);
}

TOUR_TEST(atomics, a_bad_target_fails_that_operation_alone)
{
	struct node *a = NODE(), *b = NODE();
	struct region *readable = region_open(b, 8, FI_REMOTE_READ);
	struct region *writable = region_open(b, 8, FI_REMOTE_WRITE), unknown = *writable;
	uint64_t zero = 0, result = 1;

	unknown.key++;
	fails(ATOMIC(a, &unknown, ONE_WORD, .op = FI_BAND, .operand = &zero), FI_ENOKEY,
	      FI_WEFT_BAD_KEY);
	fails(ATOMIC(a, writable, ONE_WORD, .op = FI_BAND, .operand = &zero, .transfer.offset = 1),
	      FI_EACCES, FI_WEFT_BAD_RANGE);
	fails(ATOMIC(a, readable, ONE_WORD, .op = FI_BAND, .operand = &zero), FI_EACCES,
	      FI_WEFT_BAD_ACCESS);
	fails(ATOMIC(a, writable, ONE_WORD, .op = FI_BAND, .operand = &zero, .result = &result),
	      FI_EACCES, FI_WEFT_BAD_ACCESS);
	check(result == 1 && is_blank(readable->bytes, 8) && is_blank(writable->bytes, 8));

	succeeds(ATOMIC(a, readable, ONE_WORD, .op = FI_ATOMIC_READ, .result = &result));
	succeeds(ATOMIC(a, writable, ONE_WORD, .op = FI_BAND, .operand = &zero));
	check(is_blank(&result, 8) && !memcmp(writable->bytes, &zero, 8));
}

API_TEST(atomics, can_carry_cq_data_to_an_unaligned_place)
{
	struct node *a = NODE(), *b = NODE();
	struct region *region = region_open(b, 16, REMOTE_ACCESS);
	uint64_t word = 0x0102030405060708;
	struct op *op = ATOMIC(a, region, ONE_WORD, .op = FI_ATOMIC_WRITE, .operand = &word,
			       .transfer = { .offset = 3, .flags = FI_REMOTE_CQ_DATA, .data = 77 });
	struct fi_cq_err_entry entry = next_entry(b).entry;

	check_equal(entry.flags, FI_ATOMIC | FI_REMOTE_WRITE | FI_REMOTE_CQ_DATA);
	check(entry.data == 77 && !memcmp(region->bytes + 3, &word, 8));
	succeeds(op);
}

TOUR_TEST(atomics, tickets_from_several_peers_are_all_different)
{
	struct node *peers[] = { NODE(), NODE(), NODE() };
	struct region *region = region_open(peers[0], 8, REMOTE_ACCESS);
	uint64_t one = 1, tickets[600];
	bool taken[COUNT_OF(tickets)] = { false };
	struct op *ops[COUNT_OF(tickets)];

	memset(region->bytes, 0, 8);
	for (size_t i = 0; i < COUNT_OF(ops); i++)
		ops[i] = ATOMIC(peers[i % 3], region, ONE_WORD, .op = FI_SUM, .operand = &one,
				.result = &tickets[i]);
	for (size_t i = 0; i < COUNT_OF(ops); i++) {
		succeeds(ops[i]);
		check(tickets[i] < COUNT_OF(taken) && !taken[tickets[i]]);
		check(i < 3 || tickets[i] > tickets[i - 3]);
		taken[tickets[i]] = true;
	}
}
