/* I/O vectors, with empty elements and gaps between the others. */
#include "util/iov.h"

#include <criterion/criterion.h>

enum {
	TOTAL = 40
};

static char memory[64];
static const struct iovec vector[] = {
	{ NULL, 0 }, { memory + 50, 3 }, { memory + 1, 0 }, { memory + 20, 20 }, { memory + 1, 17 },
};

static size_t place_of(size_t offset)
{
	if (offset < 3)
		return 50 + offset;
	return offset < 23 ? 20 + offset - 3 : 1 + offset - 23;
}

static void check_span(size_t offset, size_t size)
{
	char from[TOTAL], back[TOTAL + 1] = { 0 }, expected[sizeof(memory)] = { 0 };

	for (size_t i = 0; i < size; i++)
		expected[place_of(offset + i)] = from[i] = (char)(i + 1);
	memset(memory, 0, sizeof(memory));
	weft_iov_scatter(vector, offset, from, size);
	weft_iov_gather(back, vector, offset, size);
	if (memcmp(memory, expected, sizeof(memory)) != 0 || memcmp(back, from, size) != 0 ||
	    back[size])
		cr_assert_fail("%zu bytes at %zu", size, offset);
}

Test(iov, every_span_scatters_and_gathers)
{
	cr_assert_eq(weft_iov_size(vector, weft_count(vector)), TOTAL);
	for (size_t offset = 0; offset <= TOTAL; offset++) {
		for (size_t size = 0; offset + size <= TOTAL; size++)
			check_span(offset, size);
	}
}

Test(iov, the_size_saturates)
{
	const struct iovec huge[] = { { NULL, SIZE_MAX - 1 }, { NULL, 5 }, { NULL, 5 } };

	cr_expect_eq(weft_iov_size(huge, weft_count(huge)), SIZE_MAX);
}

Test(iov, trim_cuts_and_drops_empty_elements)
{
	struct iovec copy[weft_count(vector)];
	void *desc[] = { memory, memory + 1, memory + 2, memory + 3, memory + 4 };

	memcpy(copy, vector, sizeof(copy));
	cr_assert_eq(weft_iov_trim(copy, desc, weft_count(copy), 10), 2);
	cr_expect(copy[0].iov_base == memory + 50 && copy[0].iov_len == 3);
	cr_expect(copy[1].iov_base == memory + 20 && copy[1].iov_len == 7);
	cr_expect(desc[0] == memory + 1 && desc[1] == memory + 3);
	cr_expect_eq(weft_iov_trim(copy, desc, 2, SIZE_MAX), 2);
	cr_expect_eq(weft_iov_trim(copy, desc, 2, 0), 0);
}
