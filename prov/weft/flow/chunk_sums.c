#include "flow/chunk_sums.h"

#include "util/checks.h"

static struct weft_chunk_sum *weft_chunk_sums_lowest(struct weft_chunk_sums *sums, uint64_t bits)
{
	weft_assert(bits);
	return &sums->chunks[__builtin_ctzll(bits)];
}

static uint64_t weft_chunk_sums_bit(const struct weft_chunk_sums *sums,
				    const struct weft_chunk_sum *chunk)
{
	return 1ULL << (chunk - sums->chunks);
}

void weft_chunk_sums_add(struct weft_chunk_sums *sums, const struct weft_chunk_sum *chunk)
{
	struct weft_chunk_sum *place = weft_chunk_sums_lowest(sums, ~sums->used);

	*place = *chunk;
	sums->used |= weft_chunk_sums_bit(sums, place);
}

struct weft_chunk_sum *weft_chunk_sums_find_read(struct weft_chunk_sums *sums, uint64_t transfer,
						 unsigned slot, bool striped)
{
	for (uint64_t bits = sums->used;; bits &= bits - 1) {
		struct weft_chunk_sum *chunk = weft_chunk_sums_lowest(sums, bits);

		if (chunk->transfer == transfer && chunk->slot == slot && chunk->striped == striped)
			return chunk;
	}
}

struct weft_chunk_sum *weft_chunk_sums_find_range(struct weft_chunk_sums *sums, uint64_t transfer,
						  uint64_t offset, uint64_t size)
{
	for (uint64_t bits = sums->used; bits; bits &= bits - 1) {
		struct weft_chunk_sum *chunk = weft_chunk_sums_lowest(sums, bits);

		if (chunk->transfer == transfer && chunk->offset == offset && chunk->size == size &&
		    !(chunk->sides & WEFT_SUM_OF_SOURCE))
			return chunk;
	}
	return NULL;
}

enum weft_sum_verdict weft_chunk_sums_take(struct weft_chunk_sums *sums,
					   struct weft_chunk_sum *chunk, enum weft_sum_side side,
					   uint64_t checksum)
{
	weft_assert(!(chunk->sides & side));
	if (!chunk->sides) {
		chunk->sides = (uint8_t)side;
		chunk->first = checksum;
		return WEFT_SUM_PENDING;
	}
	if (chunk->first != checksum)
		return WEFT_SUM_DIFFERENT;
	sums->used &= ~weft_chunk_sums_bit(sums, chunk);
	return WEFT_SUM_EQUAL;
}

bool weft_chunk_sums_forget_link(struct weft_chunk_sums *sums, unsigned link)
{
	uint64_t before = sums->used;

	for (uint64_t bits = before; bits; bits &= bits - 1) {
		const struct weft_chunk_sum *chunk = weft_chunk_sums_lowest(sums, bits);

		if (chunk->link == link)
			sums->used &= ~weft_chunk_sums_bit(sums, chunk);
	}
	return sums->used != before;
}
