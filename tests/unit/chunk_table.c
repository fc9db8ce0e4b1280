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
	size_t before = transfer->issued, most;
	bool has_room = weft_chunk_table_make_room(&transfer->table, &transfer->issued);
	const struct weft_chunk *lost = weft_chunk_table_first_lost(&transfer->table);
	struct weft_chunk chunk = { lost ? lost->offset : transfer->issued, 1 + rand_r(state) % 20,
				    rand_r(state) % LINKS };

	memset(transfer->arrivals + transfer->issued, 0, before - transfer->issued);
	most = lost ? lost->size : SIZE - transfer->issued;
	if (!most || !has_room)
		return;
	if (chunk.size > most)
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

Test(chunk_table, starts_over_when_every_slot_is_lost)
{
	struct weft_chunk_table table = { 0 };
	size_t issued = 100;

	for (; weft_chunk_table_make_room(&table, &issued); issued += 10)
		weft_chunk_table_issue(&table, &(struct weft_chunk){ issued, 10, 1 });
	cr_expect_eq(issued, 100 + 10 * WEFT_CHUNK_TABLE_SLOTS);
	cr_assert(weft_chunk_table_lose_link(&table, 1));
	cr_expect(weft_chunk_table_make_room(&table, &issued));
	cr_expect(issued == 100 && !weft_chunk_table_first_lost(&table));
}
