#include "flow/chunk_table.h"

#include "util/checks.h"
#include "util/macros.h"

static unsigned weft_lowest_slot(uint64_t slots)
{
	weft_assert(slots);
	return (unsigned)__builtin_ctzll(slots);
}

bool weft_chunk_table_make_room(struct weft_chunk_table *table, size_t *issued)
{
	if (table->lost == UINT64_MAX) {
		*issued = weft_chunk_table_done(table, *issued);
		table->lost = 0;
	}
	return ~(table->in_flight | table->lost);
}

const struct weft_chunk *weft_chunk_table_first_lost(const struct weft_chunk_table *table)
{
	return table->lost ? &table->chunks[weft_lowest_slot(table->lost)] : NULL;
}

unsigned weft_chunk_table_issue(struct weft_chunk_table *table, const struct weft_chunk *chunk)
{
	unsigned slot;

	if (table->lost) {
		struct weft_chunk *lost = &table->chunks[weft_lowest_slot(table->lost)];

		weft_assert(chunk->offset == lost->offset && chunk->size <= lost->size);
		lost->offset += chunk->size;
		lost->size -= chunk->size;
		if (!lost->size)
			table->lost &= table->lost - 1;
	}
	slot = weft_lowest_slot(~(table->in_flight | table->lost));
	table->chunks[slot] = *chunk;
	table->in_flight |= 1ULL << slot;
	return slot;
}

void weft_chunk_table_lose(struct weft_chunk_table *table, unsigned slot)
{
	weft_chunk_table_finish(table, slot);
	table->lost |= 1ULL << slot;
}

bool weft_chunk_table_lose_link(struct weft_chunk_table *table, unsigned link)
{
	uint64_t before = table->lost;

	for (uint64_t slots = table->in_flight; slots; slots &= slots - 1) {
		if (table->chunks[weft_lowest_slot(slots)].link == link)
			weft_chunk_table_lose(table, weft_lowest_slot(slots));
	}
	return table->lost != before;
}

size_t weft_chunk_table_done(const struct weft_chunk_table *table, size_t issued)
{
	for (uint64_t slots = table->in_flight | table->lost; slots; slots &= slots - 1)
		issued = weft_min(issued, table->chunks[weft_lowest_slot(slots)].offset);
	return issued;
}
