/* The cache of blocks of any size. */
#include "util/heap.h"

#include <string.h>

#include <criterion/criterion.h>

#include "fakes.h"
#include "util/macros.h"

Test(heap, rounding_wastes_at_most_a_sixteenth)
{
	for (size_t size = 1; size < 3 << 20; size += 1 + size / 1000) {
		size_t cost = weft_heap_cost(size);

		if (cost < size || cost > size + size / 16 + 32)
			cr_assert_fail("%zu bytes cost %zu", size, cost);
	}
}

Test(heap, steady_use_allocates_nothing)
{
	struct weft_heap heap = { 0 };

	for (int round = 0; round < 2; round++) {
		for (size_t size = 16; size < 70000; size += 1 + size / 100) {
			void *block = weft_heap_get(&heap, size);

			if (!block)
				cr_assert_fail("no block of %zu bytes in round %d", size, round);
			weft_heap_put(&heap, memset(block, 1, size), size);
		}
		fakes.out_of_memory = true;
	}
	cr_expect_null(weft_heap_get(&heap, 1 << 20));
	weft_heap_fini(&heap);
	cr_expect_eq(fakes.live_blocks, 0);
}

Test(heap, a_flood_is_given_back)
{
	enum {
		SIZE = 4096
	};
	static void *blocks[8192];
	struct weft_heap heap = { 0 };

	weft_heap_trim(&heap);
	cr_expect_eq(fakes.trims, 0);
	for (size_t i = 0; i < weft_count(blocks); i++)
		blocks[i] = weft_heap_get(&heap, SIZE);
	for (size_t i = 0; i < weft_count(blocks); i++)
		weft_heap_put(&heap, blocks[i], SIZE);
	cr_expect_leq(fakes.live_blocks, weft_count(blocks) / 4);
	weft_heap_trim(&heap);
	cr_expect_eq(fakes.live_blocks, 0);
	cr_expect_eq(fakes.trims, 1);
}
