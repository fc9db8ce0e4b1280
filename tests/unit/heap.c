/* The allocator of blocks of any size. */
#include "util/heap.h"

#include <string.h>

#include <criterion/criterion.h>

#include "fakes.h"
#include "util/macros.h"

static void trim(struct weft_heap *heap)
{
	struct weft_garbage *garbage = NULL;

	weft_heap_trim(heap, false, &garbage);
	weft_garbage_free(garbage);
}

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
	cr_expect_eq(fakes.mapped_bytes, 0);
}

Test(heap, a_flood_is_given_back_without_the_system_allocator)
{
	enum {
		SIZE = 4096
	};
	static void *blocks[32768];
	struct weft_heap heap = { 0 };

	for (size_t i = 0; i < weft_count(blocks); i++)
		blocks[i] = weft_heap_get(&heap, SIZE);
	cr_expect_eq(fakes.live_blocks, 0);
	cr_expect_leq(fakes.mapped_bytes, weft_count(blocks) * (SIZE + SIZE / 8));
	for (size_t i = 1; i < weft_count(blocks); i++)
		weft_heap_put(&heap, blocks[i], SIZE);
	cr_expect_leq(fakes.mapped_bytes, weft_count(blocks) * SIZE / 3);
	trim(&heap);
	cr_expect_leq(fakes.mapped_bytes, 128 << 10);
	weft_heap_put(&heap, blocks[0], SIZE);
	weft_heap_fini(&heap);
	cr_expect_eq(fakes.mapped_bytes, 0);
}

Test(heap, blocks_are_aligned_and_never_overlap)
{
	static const size_t sizes[] = { 0, 1, 8, 9, 500, 30000, 65000, 70000, 200000 };
	static struct {
		uint8_t *bytes;
		size_t size;
	} blocks[256];
	struct weft_heap heap = { 0 };

	for (size_t turn = 0; turn < 20000 + weft_count(blocks); turn++) {
		size_t i = turn < 20000 ? random_below(weft_count(blocks)) : turn - 20000;
		uint8_t *bytes = blocks[i].bytes;
		size_t size = blocks[i].size;

		if (bytes && size && (bytes[0] != i || memcmp(bytes, bytes + 1, size - 1) != 0))
			cr_assert_fail("a block of %zu bytes was overwritten", size);
		if (bytes)
			weft_heap_put(&heap, bytes, size);
		if (turn % 1000 == 0)
			trim(&heap);
		if (turn >= 20000)
			continue;
		size = turn % 5000 ? sizes[random_below(weft_count(sizes))] : 20 << 20;
		bytes = weft_heap_get(&heap, size);
		if (!bytes || (uintptr_t)bytes % 16)
			cr_assert_fail("%zu bytes are at %p", size, (void *)bytes);
		blocks[i].bytes = memset(bytes, (int)i, size);
		blocks[i].size = size;
	}
	weft_heap_fini(&heap);
	cr_expect_eq(fakes.mapped_bytes, 0);
	cr_expect_eq(heap.idle, 0);
}
