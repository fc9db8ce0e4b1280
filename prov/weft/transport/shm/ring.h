/*
 * A ring of records in shared memory, from one writer to one reader. See fi_weft_protocol(7).
 *
 * Each end keeps its position in private memory, and trusts nothing that it reads from the ring:
 * whatever the other end writes there, this end stays within the ring. A record becomes visible by
 * a single store, so a writer that stops half way leaves nothing half done. The writer uses only
 * the ring's first pages until traffic needs more. The owner of an end provides the locking.
 */
#ifndef WEFT_RING_H
#define WEFT_RING_H

#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

#include "util/macros.h"

/*
 * The two ends map a ring at different addresses, so ThreadSanitizer cannot see that a record is
 * written before it is read. It is told so through one word for all rings, as it treats sockets.
 */
#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
extern char weft_ring_order;
#define weft_ring_note_release() __tsan_release(&weft_ring_order)
#define weft_ring_note_acquire() __tsan_acquire(&weft_ring_order)
#else
#define weft_ring_note_release() ((void)0)
#define weft_ring_note_acquire() ((void)0)
#endif

/* Processors fetch cache lines in pairs, so words that change independently lie this far apart. */
#define WEFT_SHM_APART 128

/* The start of a ring. */
struct weft_ring {
	/* The reader is polling the ring, so the writer need not ring its bell. */
	_Alignas(WEFT_SHM_APART) _Atomic uint32_t watched;
	/* The reader has closed the link, and what it had exposed may have changed since. */
	_Atomic uint32_t closed;
	/* The offset of the first record that the reader is not done with; 0 at the start. */
	_Alignas(WEFT_SHM_APART) _Atomic uint32_t tail;
	/* The writer waits for tail to move. The reader clears this, and tells it. */
	_Atomic uint32_t wants_room;
};

/* The offset of the first record. Each record begins on a cache line, with a header. */
#define WEFT_RING_START ((uint32_t)sizeof(struct weft_ring))
#define WEFT_RECORD_HEADER 8U
/* The part of a ring that always has memory. */
#define WEFT_RING_MIN (8U << 10)
#define WEFT_RING_MAX (4U << 20)
/* The most that the writer and the reader prefetch of one record. */
#define WEFT_RING_PREFETCH (8U << 10)
#define WEFT_RECORD_PREFETCH 1024U

/*
 * A header holds the stamp in its low 24 bits, the kind in the next 8, and the size in the top 32.
 * Stamps are the odd numbers in turn, so neither zeroed memory nor the record before passes for the
 * next one.
 */
#define WEFT_RECORD_STAMPS 0xffffffU

enum weft_record_kind {
	WEFT_RECORD_PACKET,
	WEFT_RECORD_WRAP,  /* the next record is at WEFT_RING_START */
	WEFT_RECORD_FETCH, /* asks for a range of exposed memory */
	WEFT_RECORD_DATA,  /* the next bytes of the oldest unanswered FETCH */
};

struct weft_record {
	unsigned kind;        /* not checked */
	uint32_t size;        /* of bytes, which lie within the ring */
	const uint8_t *bytes; /* the writer can still change them: fetch each only once */
};

struct weft_ring_writer {
	struct weft_ring *ring;
	uint32_t head;      /* the offset of the next record */
	uint32_t stamp;     /* of the next record */
	uint32_t end;       /* the space from head up to here is known to be free */
	uint32_t extent;    /* records are written below this offset */
	uint32_t committed; /* the ring has memory below this offset; at least extent */
	uint32_t size;      /* of the whole ring */
	uint32_t limit;     /* an extent of this much grows no further; the owner may lower it */
	bool cramped;       /* the ring has been full since it last grew */
};

struct weft_ring_reader {
	struct weft_ring *ring;
	uint32_t next;   /* the offset of the next record */
	uint32_t stamp;  /* of the next record */
	uint32_t untold; /* bytes taken since ring->tail was set */
	uint32_t size;   /* of the whole ring */
};

enum weft_ring_room {
	WEFT_RING_FITS,
	WEFT_RING_FULL,      /* the reader will tell when it has made room */
	WEFT_RING_TOO_SMALL, /* the record will never fit: the ring cannot get the memory */
};

static inline uint32_t weft_record_span(uint32_t size)
{
	return (WEFT_RECORD_HEADER + size + WEFT_CACHE_LINE - 1) & ~(WEFT_CACHE_LINE - 1U);
}

static inline _Atomic uint64_t *weft_ring_header(struct weft_ring *ring, uint32_t offset)
{
	return (_Atomic uint64_t *)((char *)ring + offset);
}

/* The bytes of the record at offset. */
static inline uint8_t *weft_ring_bytes(struct weft_ring *ring, uint32_t offset)
{
	return (uint8_t *)ring + offset + WEFT_RECORD_HEADER;
}

/* The size of a ring in which a record of this size always finds room once the ring is empty. */
uint32_t weft_ring_size_for(size_t longest);

/*
 * Writing.
 */

/* The ring is zeroed, and its first WEFT_RING_MIN bytes have memory. */
void weft_ring_writer_init(struct weft_ring_writer *writer, void *ring, uint32_t size);

/* The line after a record must be free too: the reader looks there for the next. */
static inline bool weft_ring_has_room(const struct weft_ring_writer *writer, uint32_t size)
{
	return writer->head + weft_record_span(size) < writer->end;
}

/*
 * Makes room for a record, by looking at the tail, wrapping or growing. Even if it fails, it may
 * have written a record.
 */
enum weft_ring_room weft_ring_make_room(struct weft_ring_writer *writer, uint32_t size);

/* Makes the record at head visible, and moves head to the offset next. */
static inline void weft_ring_publish(struct weft_ring_writer *writer, enum weft_record_kind kind,
				     uint32_t size, uint32_t next)
{
	_Atomic uint64_t *following = weft_ring_header(writer->ring, next);
	uint32_t stamp = writer->stamp;

	writer->stamp = (stamp + 2) & WEFT_RECORD_STAMPS;
	/* What an earlier lap has left there may by chance look like the next header. */
	if (weft_unlikely((atomic_load_explicit(following, memory_order_relaxed) &
			   WEFT_RECORD_STAMPS) == writer->stamp))
		atomic_store_explicit(following, 0, memory_order_relaxed);
	weft_ring_note_release();
	atomic_store_explicit(weft_ring_header(writer->ring, writer->head),
			      stamp | (uint32_t)kind << 24 | (uint64_t)size << 32,
			      memory_order_release);
	writer->head = next;
}

/* Writes a record, for which there is room. */
static weft_inline void weft_ring_write(struct weft_ring_writer *writer, enum weft_record_kind kind,
					const void *bytes, uint32_t size)
{
	const uint32_t first = WEFT_CACHE_LINE - WEFT_RECORD_HEADER;
	uint8_t *place = weft_ring_bytes(writer->ring, writer->head);

	/* The reader polls the first line, so that is written last, and changes hands only once. */
	if (size > first) {
		memcpy(place + first, (const char *)bytes + first, size - first);
		memcpy(place, bytes, first);
	} else {
		memcpy(place, bytes, size);
	}
	weft_ring_publish(writer, kind, size, writer->head + weft_record_span(size));
}

/*
 * Takes the lines for another record of this size from the reader's cache now, so that writing it
 * will not wait for them. The first is left, since the reader polls it.
 */
static inline void weft_ring_prefetch(const struct weft_ring_writer *writer, uint32_t size)
{
	uint32_t span = weft_min(weft_record_span(size), WEFT_RING_PREFETCH);
	uint32_t end = weft_min(writer->head + span + WEFT_CACHE_LINE, writer->end);

	for (uint32_t at = writer->head + WEFT_CACHE_LINE; at < end; at += WEFT_CACHE_LINE)
		weft_prefetch_to_write((const char *)writer->ring + at);
}

/* Whether the reader has said that it is done with every record. */
bool weft_ring_is_drained(const struct weft_ring_writer *writer);

/*
 * Takes one of the two steps that bring a drained ring back to WEFT_RING_MIN. The first lowers the
 * extent, and may write a record. The second, if the ring has not grown since, gives the memory
 * back.
 */
void weft_ring_shrink(struct weft_ring_writer *writer);

/*
 * Reading.
 */

void weft_ring_reader_init(struct weft_ring_reader *reader, void *ring, uint32_t size);

/* The next record's header, or 0 if it has yet to come. */
static inline uint64_t weft_ring_peek(const struct weft_ring_reader *reader)
{
	uint64_t header = atomic_load_explicit(weft_ring_header(reader->ring, reader->next),
					       memory_order_acquire);

	return (header & WEFT_RECORD_STAMPS) == reader->stamp ? header : 0;
}

/*
 * Takes the record whose header weft_ring_peek has returned. It stays valid until the next
 * weft_ring_tell. False if it does not lie within the ring.
 */
static inline bool weft_ring_take(struct weft_ring_reader *reader, uint64_t header,
				  struct weft_record *record)
{
	uint32_t end, next;

	weft_ring_note_acquire();
	*record = (struct weft_record){
		.kind = header >> 24 & 0xff,
		.size = (uint32_t)(header >> 32),
		.bytes = weft_ring_bytes(reader->ring, reader->next),
	};
	if (weft_unlikely(record->size >= reader->size))
		return false;
	end = reader->next + weft_record_span(record->size);
	next = record->kind == WEFT_RECORD_WRAP ? WEFT_RING_START : end;
	if (weft_unlikely(end > reader->size || next == reader->size))
		return false;
	reader->stamp = (reader->stamp + 2) & WEFT_RECORD_STAMPS;
	reader->untold += end - reader->next;
	reader->next = next;
	return true;
}

/* Asks for a taken record's lines and the next header all at once, instead of waiting for each. */
static inline void weft_ring_prefetch_record(const struct weft_ring_reader *reader,
					     const struct weft_record *record)
{
	for (uint32_t at = WEFT_CACHE_LINE - WEFT_RECORD_HEADER;
	     at < weft_min(record->size, WEFT_RECORD_PREFETCH); at += WEFT_CACHE_LINE)
		__builtin_prefetch(record->bytes + at);
	__builtin_prefetch(weft_ring_header(reader->ring, reader->next));
}

/* Frees the records that have been taken. Returns whether the writer is waiting to be told. */
static inline bool weft_ring_tell(struct weft_ring_reader *reader)
{
	reader->untold = 0;
	/* The writer sets wants_room and then reads tail, so one of us sees the other. */
	atomic_store(&reader->ring->tail, reader->next);
	return weft_unlikely(atomic_load(&reader->ring->wants_room)) &&
	       atomic_exchange(&reader->ring->wants_room, 0);
}

#endif
