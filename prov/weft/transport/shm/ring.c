#include "transport/shm/ring.h"

#include "transport/shm/system.h"

/* The size of a ring, unless its records are very long. */
#define WEFT_RING_USUAL (1U << 20)
/* A ring grows until it holds this many records of the size at hand, so that few of them wrap. */
#define WEFT_RING_RECORDS 8

#ifdef __SANITIZE_THREAD__
char weft_ring_order;
#endif

uint32_t weft_ring_size_for(size_t longest)
{
	uint32_t size = WEFT_RING_USUAL;

	while (size < WEFT_RING_START + 2 * (weft_record_span((uint32_t)longest) + WEFT_CACHE_LINE))
		size *= 2;
	return size;
}

void weft_ring_writer_init(struct weft_ring_writer *writer, void *ring, uint32_t size)
{
	*writer = (struct weft_ring_writer){ .ring = ring,
					     .head = WEFT_RING_START,
					     .stamp = 1,
					     .end = WEFT_RING_MIN,
					     .extent = WEFT_RING_MIN,
					     .committed = WEFT_RING_MIN,
					     .size = size,
					     .limit = size };
}

void weft_ring_reader_init(struct weft_ring_reader *reader, void *ring, uint32_t size)
{
	*reader = (struct weft_ring_reader){
		.ring = ring, .next = WEFT_RING_START, .stamp = 1, .size = size
	};
}

/* It is only ever compared, so a false value harms none but the reader's own records. */
static uint32_t weft_ring_tail(const struct weft_ring_writer *writer)
{
	uint32_t tail = atomic_load(&writer->ring->tail);

	return weft_max(tail, WEFT_RING_START);
}

/* Doubles the extent, at least once, and until it is wanted bytes. False without memory. */
static bool weft_ring_grow(struct weft_ring_writer *writer, uint32_t wanted)
{
	uint32_t extent = 2 * writer->extent;

	if (writer->extent >= writer->limit)
		return false;
	while (extent < weft_min(wanted, writer->limit))
		extent *= 2;
	extent = weft_min(extent, writer->size);
	if (extent > writer->committed) {
		if (weft_shm_pages_commit((char *)writer->ring + writer->committed,
					  extent - writer->committed))
			return false;
		writer->committed = extent;
	}
	writer->extent = extent;
	writer->cramped = false;
	return true;
}

static void weft_ring_wrap(struct weft_ring_writer *writer, uint32_t tail)
{
	weft_ring_publish(writer, WEFT_RECORD_WRAP, 0, WEFT_RING_START);
	writer->end = weft_min(tail, writer->extent);
}

/* Tries to make room, with the reader at tail. */
static bool weft_ring_find_room(struct weft_ring_writer *writer, uint32_t size, uint32_t tail)
{
	uint32_t span = weft_record_span(size), wanted = WEFT_RING_RECORDS * span;
	bool wrapped = tail > writer->head, may_wrap = !wrapped && WEFT_RING_START + span < tail;
	/* What stops the record is the extent, and not records that have yet to be read. */
	bool at_extent =
		writer->head + span >= writer->extent && (!wrapped || tail > writer->extent);

	if (at_extent && (!may_wrap || writer->cramped || writer->extent < wanted))
		weft_ring_grow(writer, weft_max(wanted, writer->head + span + 1));
	writer->end = wrapped ? weft_min(tail, writer->extent) : writer->extent;
	if (!weft_ring_has_room(writer, size) && may_wrap)
		weft_ring_wrap(writer, tail);
	return weft_ring_has_room(writer, size);
}

enum weft_ring_room weft_ring_make_room(struct weft_ring_writer *writer, uint32_t size)
{
	uint32_t tail;

	if (weft_ring_find_room(writer, size, weft_ring_tail(writer)))
		return WEFT_RING_FITS;
	atomic_store(&writer->ring->wants_room, 1);
	tail = weft_ring_tail(writer);
	if (weft_ring_find_room(writer, size, tail))
		return WEFT_RING_FITS;
	writer->cramped = true;
	return tail == writer->head ? WEFT_RING_TOO_SMALL : WEFT_RING_FULL;
}

bool weft_ring_is_drained(const struct weft_ring_writer *writer)
{
	return weft_ring_tail(writer) == writer->head;
}

void weft_ring_shrink(struct weft_ring_writer *writer)
{
	if (writer->extent == WEFT_RING_MIN) {
		weft_shm_pages_release((char *)writer->ring + WEFT_RING_MIN,
				       writer->committed - WEFT_RING_MIN);
		writer->committed = WEFT_RING_MIN;
		return;
	}
	writer->extent = WEFT_RING_MIN;
	writer->end = WEFT_RING_MIN;
	writer->cramped = false;
	if (writer->head >= WEFT_RING_MIN)
		weft_ring_wrap(writer, writer->head);
}
