/*
 * The chunks in which a long transfer is read. They are issued in order, and may finish in any
 * order. Only the bytes before the first unfinished chunk count as done, so after a link breaks the
 * transfer can go on from one offset. A zeroed ring is at the start of a transfer. The owner
 * provides the locking.
 */
#ifndef WEFT_CHUNK_RING_H
#define WEFT_CHUNK_RING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WEFT_CHUNK_SLOTS 8

struct weft_chunk_ring {
	size_t done;      /* every byte before this offset has arrived */
	size_t issued;    /* the offset of the next chunk */
	uint8_t first;    /* the slot of the chunk that starts at done */
	uint8_t count;    /* chunks between done and issued */
	uint8_t finished; /* a bit for each slot whose chunk has arrived before its turn */
	uint32_t sizes[WEFT_CHUNK_SLOTS]; /* of the chunk in each slot */
};

static inline bool weft_chunk_ring_is_full(const struct weft_chunk_ring *ring)
{
	return ring->count == WEFT_CHUNK_SLOTS;
}

/* The slot that the next chunk will get. */
static inline unsigned weft_chunk_ring_next(const struct weft_chunk_ring *ring)
{
	return (ring->first + ring->count) % WEFT_CHUNK_SLOTS;
}

/* Adds a chunk at the offset issued. The ring must not be full. */
void weft_chunk_ring_issue(struct weft_chunk_ring *ring, uint32_t size);

/* The chunk in this slot has arrived. */
void weft_chunk_ring_finish(struct weft_chunk_ring *ring, unsigned slot);

/* Forgets every chunk beyond done: none of those in flight will finish. */
void weft_chunk_ring_rewind(struct weft_chunk_ring *ring);

/* The next size bytes have come in a DATA frame instead of a read. The ring must be empty. */
void weft_chunk_ring_skip(struct weft_chunk_ring *ring, size_t size);

#endif
