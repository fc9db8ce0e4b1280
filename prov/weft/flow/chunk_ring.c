#include "flow/chunk_ring.h"

#include "util/checks.h"

void weft_chunk_ring_issue(struct weft_chunk_ring *ring, uint32_t size)
{
	weft_assert(!weft_chunk_ring_is_full(ring));
	ring->sizes[weft_chunk_ring_next(ring)] = size;
	ring->count++;
	ring->issued += size;
}

void weft_chunk_ring_finish(struct weft_chunk_ring *ring, unsigned slot)
{
	weft_assert((slot - ring->first) % WEFT_CHUNK_SLOTS < ring->count &&
		    !(ring->finished >> slot & 1));
	ring->finished |= 1U << slot;
	while (ring->finished >> ring->first & 1) {
		ring->finished &= ~(1U << ring->first);
		ring->done += ring->sizes[ring->first];
		ring->first = (ring->first + 1) % WEFT_CHUNK_SLOTS;
		ring->count--;
	}
}

void weft_chunk_ring_rewind(struct weft_chunk_ring *ring)
{
	*ring = (struct weft_chunk_ring){ .done = ring->done, .issued = ring->done };
}

void weft_chunk_ring_skip(struct weft_chunk_ring *ring, size_t size)
{
	weft_assert(!ring->count);
	ring->done += size;
	ring->issued = ring->done;
}
