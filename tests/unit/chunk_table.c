/* The chunks of a striped transfer, against a plain map of its bytes. */
#include "flow/chunk_table.h"

#include <stdlib.h>
#include <string.h>

#include <criterion/criterion.h>

#define SIZE 3000
#define LINKS 3

struct transfer {
	struct weft_chunk_table table;
	size_t issued;
	char arrivals[SIZE + 1]; /* how often each byte has arrived */
};

static void issue(struct transfer *transfer, unsigned *state)
{
	const struct weft_chunk *lost = weft_chunk_table_first_lost(&transfer->table);
	bool is_full = weft_chunk_table_next(&transfer->table) == WEFT_CHUNK_TABLE_SLOTS;
	size_t most = lost ? lost->size : SIZE - transfer->issued;
	struct weft_chunk chunk = { lost ? lost->offset : transfer->issued, 1 + rand_r(state) % 20,
				    rand_r(state) % LINKS };

	if (!most || (is_full && !lost))
		return;
	if (chunk.size > most || is_full)
		chunk.size = (uint32_t)most;
	transfer->issued += lost ? 0 : chunk.size;
	weft_chunk_table_issue(&transfer->table, &chunk);
}

static void finish(struct transfer *transfer, unsigned slot)
{
	const struct weft_chunk *chunk = &transfer->table.chunks[slot];

	if (!(transfer->table.in_flight >> slot & 1))
		return;
	for (size_t i = 0; i < chunk->size; i++)
		transfer->arrivals[chunk->offset + i]++;
	weft_chunk_table_finish(&transfer->table, slot);
}

Test(chunk_table, each_byte_arrives_once_however_links_are_lost)
{
	for (unsigned seed = 1, state = seed; seed <= 50; state = ++seed) {
		struct transfer transfer = { 0 };

		for (size_t done = 0; done < SIZE;) {
			issue(&transfer, &state);
			finish(&transfer, rand_r(&state) % WEFT_CHUNK_TABLE_SLOTS);
			if (rand_r(&state) % 50 == 0)
				weft_chunk_table_lose_link(&transfer.table, rand_r(&state) % LINKS);
			done = weft_chunk_table_done(&transfer.table, transfer.issued);
			if (done != strspn(transfer.arrivals, "\1"))
				cr_assert_fail("seed %u, at %zu", seed, done);
		}
	}
}
