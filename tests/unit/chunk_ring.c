/* The ring of a long transfer's chunks, against a plain array. */
#include "flow/chunk_ring.h"

#include <criterion/criterion.h>

#include "fakes.h"

Test(chunk_ring, a_chunk_counts_only_when_all_before_it_have_finished)
{
	struct weft_chunk_ring ring = { 0 };

	weft_chunk_ring_issue(&ring, 10);
	weft_chunk_ring_issue(&ring, 200);
	weft_chunk_ring_issue(&ring, 3000);
	weft_chunk_ring_finish(&ring, 2);
	weft_chunk_ring_finish(&ring, 1);
	cr_expect(ring.done == 0 && ring.count == 3);
	weft_chunk_ring_finish(&ring, 0);
	cr_expect(ring.done == 3210 && ring.issued == 3210 && ring.count == 0);
}

Test(chunk_ring, after_a_break_the_transfer_goes_on_from_the_first_hole)
{
	struct weft_chunk_ring ring = { 0 };

	for (int i = 0; i < 4; i++)
		weft_chunk_ring_issue(&ring, 100);
	weft_chunk_ring_finish(&ring, 0);
	weft_chunk_ring_finish(&ring, 2);
	weft_chunk_ring_rewind(&ring);
	cr_expect(ring.done == 100 && ring.issued == 100 && ring.count == 0);
	weft_chunk_ring_skip(&ring, 50);
	for (int i = 0; i < 3; i++)
		weft_chunk_ring_issue(&ring, 7);
	weft_chunk_ring_finish(&ring, 0);
	weft_chunk_ring_finish(&ring, 1);
	cr_expect_eq(ring.done, 164, "a chunk that finished before the break is forgotten");
}

Test(chunk_ring, any_order_of_finishing_gives_the_contiguous_prefix)
{
	static struct {
		size_t end;
		unsigned slot;
		bool finished;
	} chunks[5000];
	struct weft_chunk_ring ring = { 0 };
	size_t issued = 0, first = 0, offset = 0, times_full = 0;

	while (first < 5000) {
		size_t chosen = first + random_below(WEFT_CHUNK_SLOTS);

		cr_assert_eq(weft_chunk_ring_is_full(&ring), issued - first == WEFT_CHUNK_SLOTS);
		times_full += weft_chunk_ring_is_full(&ring);
		if (issued < 5000 && !weft_chunk_ring_is_full(&ring) && random_below(2)) {
			uint32_t size = 1 + (uint32_t)random_below(4 << 20);

			offset += size;
			chunks[issued].end = offset;
			chunks[issued++].slot = weft_chunk_ring_next(&ring);
			weft_chunk_ring_issue(&ring, size);
		} else if (chosen < issued && !chunks[chosen].finished) {
			chunks[chosen].finished = true;
			weft_chunk_ring_finish(&ring, chunks[chosen].slot);
		}
		while (first < issued && chunks[first].finished)
			first++;
		cr_assert(ring.issued == offset &&
			  ring.done == (first ? chunks[first - 1].end : 0));
	}
	cr_expect(times_full && offset > UINT32_MAX);
}
