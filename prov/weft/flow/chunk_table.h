/*
 * The chunks of a transfer that is read over several links at once. Unlike those of a chunk ring,
 * they are forgotten as they arrive, so a slow link holds up no other, and the chunks of a link
 * that is lost can be read again on another. A zeroed table is empty. The owner provides the
 * locking.
 */
#ifndef WEFT_CHUNK_TABLE_H
#define WEFT_CHUNK_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WEFT_CHUNK_TABLE_SLOTS 64

struct weft_chunk {
	size_t offset;
	uint32_t size;
	uint8_t link; /* the owner's number for the link that reads it */
};

struct weft_chunk_table {
	uint64_t in_flight; /* a bit for each slot whose chunk is being read */
	uint64_t lost;      /* and for each whose chunk must be read again */
	struct weft_chunk chunks[WEFT_CHUNK_TABLE_SLOTS];
};

/*
 * Returns whether a slot is free. If all hold lost chunks, it forgets them, and lowers *issued,
 * which is where the chunks so far end, to the first.
 */
bool weft_chunk_table_make_room(struct weft_chunk_table *table, size_t *issued);
/* A chunk that must be read again, or NULL. */
const struct weft_chunk *weft_chunk_table_first_lost(const struct weft_chunk_table *table);
/*
 * Records a read, and returns its slot. One must be free. While there is a lost chunk, the read
 * must be of the first one, or of its start.
 */
unsigned weft_chunk_table_issue(struct weft_chunk_table *table, const struct weft_chunk *chunk);
/* Undoes weft_chunk_table_issue for a read that could not be posted: the chunk is then lost. */
void weft_chunk_table_lose(struct weft_chunk_table *table, unsigned slot);
/* Marks the link's chunks as lost. Returns whether it had any. */
bool weft_chunk_table_lose_link(struct weft_chunk_table *table, unsigned link);

static inline void weft_chunk_table_finish(struct weft_chunk_table *table, unsigned slot)
{
	table->in_flight &= ~(1ULL << slot);
}

/* The offset before which every byte has arrived. issued is where the chunks so far end. */
size_t weft_chunk_table_done(const struct weft_chunk_table *table, size_t issued);

#endif
