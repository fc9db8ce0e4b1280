/*
 * The chunks of a peer's long transfers whose checksums are yet to be compared. A chunk has two:
 * the source's, which comes in a frame, and the sink's own, once the read has completed. Either may
 * be first. A zeroed table is empty. The owner provides the locking.
 */
#ifndef WEFT_CHUNK_SUMS_H
#define WEFT_CHUNK_SUMS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WEFT_CHUNK_SUMS 64

enum weft_sum_side {
	WEFT_SUM_OF_SOURCE = 1 << 0,
	WEFT_SUM_OF_SINK = 1 << 1,
};

struct weft_chunk_sum {
	uint64_t transfer; /* the sink's wire id */
	uint64_t offset;   /* in the transfer */
	uint64_t first;    /* the checksum that came first */
	uint32_t size;
	uint8_t slot; /* in the transfer's ring of chunks, or with striped in its table */
	bool striped;
	uint8_t link;  /* the owner's number for the link that reads it */
	uint8_t sides; /* enum weft_sum_side: whose checksum has come */
};

struct weft_chunk_sums {
	uint64_t used; /* a bit for each element */
	struct weft_chunk_sum chunks[WEFT_CHUNK_SUMS];
};

enum weft_sum_verdict {
	WEFT_SUM_PENDING, /* the other side's checksum is yet to come */
	WEFT_SUM_EQUAL,   /* the chunk has been taken out of the table */
	WEFT_SUM_DIFFERENT,
};

static inline bool weft_chunk_sums_are_full(const struct weft_chunk_sums *sums)
{
	return sums->used == UINT64_MAX;
}

/* Adds a chunk for which no checksum has come. The table must not be full. */
void weft_chunk_sums_add(struct weft_chunk_sums *sums, const struct weft_chunk_sum *chunk);

/* The chunk that is read into a slot of a transfer, which must be in the table. */
struct weft_chunk_sum *weft_chunk_sums_find_read(struct weft_chunk_sums *sums, uint64_t transfer,
						 unsigned slot, bool striped);
/* A chunk of just these bytes that lacks the source's checksum, or NULL. */
struct weft_chunk_sum *weft_chunk_sums_find_range(struct weft_chunk_sums *sums, uint64_t transfer,
						  uint64_t offset, uint64_t size);

/* Takes one side's checksum. The chunk can be read until the next is added. */
enum weft_sum_verdict weft_chunk_sums_take(struct weft_chunk_sums *sums,
					   struct weft_chunk_sum *chunk, enum weft_sum_side side,
					   uint64_t checksum);

/* Forgets the chunks of a link that is closing. Returns whether it had any. */
bool weft_chunk_sums_forget_link(struct weft_chunk_sums *sums, unsigned link);

#endif
