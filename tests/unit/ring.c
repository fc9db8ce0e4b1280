/*
 * A ring, against a plain queue. Its pages are protected until they are committed, and so is the
 * memory after it, so a stray access is a crash.
 */
#include "transport/shm/ring.h"

#include <sys/mman.h>
#include <unistd.h>

#include <criterion/criterion.h>

#include "fakes.h"
#include "transport/shm/system.h"

#define SIZE (256U << 10)
#define LONGEST 40000U
/* More records than a ring holds. */
#define QUEUE (SIZE / WEFT_CACHE_LINE)

static struct weft_ring_writer writer;
static struct weft_ring_reader reader;
static uint8_t *memory;
static size_t committed;

/* The records that have been written and not yet read. */
static struct expected {
	enum weft_record_kind kind;
	uint32_t size, start; /* its bytes are those of noise from start on */
} queue[QUEUE];
static size_t written, taken, wraps;
static uint8_t noise[2 * LONGEST];

static void protect(void *pages, size_t size, int access)
{
	if ((unsigned)getpagesize() <= WEFT_RING_MIN)
		cr_assert(!mprotect(pages, size, access));
}

int weft_shm_pages_commit(void *pages, size_t size)
{
	if (fakes.out_of_memory)
		return -1;
	cr_assert(pages == memory + committed && committed + size <= SIZE);
	protect(pages, size, PROT_READ | PROT_WRITE);
	committed += size;
	return 0;
}

void weft_shm_pages_release(void *pages, size_t size)
{
	committed -= size;
	cr_assert(pages == memory + committed && committed >= WEFT_RING_MIN);
	memset(pages, 0, size);
	protect(pages, size, PROT_NONE);
}

static void open_ring(void)
{
	memory = mmap(NULL, 2 * (size_t)SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
		      -1, 0);
	cr_assert(memory != MAP_FAILED);
	protect(memory, 2 * (size_t)SIZE, PROT_NONE);
	weft_shm_pages_commit(memory, WEFT_RING_MIN);
	weft_ring_writer_init(&writer, memory, SIZE);
	weft_ring_reader_init(&reader, memory, SIZE);
	for (size_t i = 0; i < sizeof(noise); i++)
		noise[i] = (uint8_t)next_random();
}

TestSuite(ring, .init = open_ring);

static enum weft_ring_room make_room(uint32_t size)
{
	return weft_ring_has_room(&writer, size) ? WEFT_RING_FITS
						 : weft_ring_make_room(&writer, size);
}

static enum weft_ring_room put(uint32_t size)
{
	const struct expected record = { random_below(2) ? WEFT_RECORD_PACKET : WEFT_RECORD_DATA,
					 size, (uint32_t)random_below(LONGEST) };
	enum weft_ring_room room = make_room(size);

	if (room == WEFT_RING_FITS) {
		weft_ring_write(&writer, record.kind, noise + record.start, size);
		queue[written++ % QUEUE] = record;
	}
	return room;
}

/* Takes one record, which may be a WRAP, and checks it. False if there is none. */
static bool take(void)
{
	const struct expected *expected = &queue[taken % QUEUE];
	uint64_t header = weft_ring_peek(&reader);
	struct weft_record record;

	if (!header)
		return false;
	if (!weft_ring_take(&reader, header, &record))
		cr_assert_fail("an honest record is refused");
	if (record.kind == WEFT_RECORD_WRAP)
		wraps++;
	else if (taken++ == written || record.kind != expected->kind ||
		 record.size != expected->size ||
		 memcmp(record.bytes, noise + expected->start, record.size) != 0)
		cr_assert_fail("record %zu is not the one that was written", taken);
	return true;
}

/* Returns whether the writer was waiting for that. */
static bool drain(void)
{
	while (take())
		;
	if (taken != written)
		cr_assert_fail("record %zu is lost", taken);
	return weft_ring_tell(&reader);
}

static uint32_t draw_size(uint32_t longest)
{
	return (uint32_t)random_below(longest + 1) >> random_below(8);
}

Test(ring, short_records_that_are_read_at_once_need_no_more_memory)
{
	for (int i = 0; i < 10000; i++) {
		cr_assert_eq(put(draw_size(200)), WEFT_RING_FITS);
		cr_assert(!drain() && weft_ring_is_drained(&writer));
	}
	cr_expect(wraps > 50 && committed == WEFT_RING_MIN);
}

Test(ring, grows_to_its_size_and_then_asks_once_for_room)
{
	while (put(1000) == WEFT_RING_FITS)
		;
	cr_expect(committed == SIZE && written == SIZE / weft_record_span(1000) - 1);
	cr_expect_eq(put(1000), WEFT_RING_FULL);
	cr_expect(drain() && !weft_ring_tell(&reader));
	cr_expect_eq(put(1000), WEFT_RING_FITS);
}

Test(ring, a_wrap_may_stand_in_the_last_line)
{
	while (put(8) == WEFT_RING_FITS)
		;
	cr_assert_eq(writer.head, SIZE - WEFT_CACHE_LINE);
	drain();
	cr_assert_eq(put(8), WEFT_RING_FITS);
	drain();
	cr_expect_eq(wraps, 1);
}

Test(ring, stops_growing_at_the_limit_that_its_owner_sets)
{
	writer.limit = SIZE / 8;
	while (put(1000) == WEFT_RING_FITS)
		;
	cr_expect_eq(committed, SIZE / 8);
}

Test(ring, without_memory_only_a_long_record_is_hopeless)
{
	fakes.out_of_memory = true;
	cr_expect_eq(put(100), WEFT_RING_FITS);
	cr_expect_eq(put(LONGEST), WEFT_RING_FULL, "there is hope until the ring is empty");
	drain();
	cr_expect_eq(put(LONGEST), WEFT_RING_TOO_SMALL);
	cr_expect_eq(put(100), WEFT_RING_FITS);
	fakes.out_of_memory = false;
	cr_expect_eq(put(LONGEST), WEFT_RING_FITS);
	drain();
}

Test(ring, the_longest_record_fits_wherever_an_empty_ring_stands)
{
	const uint32_t longest = (SIZE - WEFT_RING_START) / 2 - 2 * WEFT_CACHE_LINE;

	for (size_t size = 1; size <= 1U << 20; size = size * 3 / 2 + 1)
		cr_assert(weft_ring_size_for(size) <= WEFT_RING_MAX &&
			  (weft_ring_size_for(size) - WEFT_RING_START) / 2 >=
				  weft_record_span((uint32_t)size) + WEFT_CACHE_LINE);
	weft_shm_pages_commit(memory + WEFT_RING_MIN, SIZE - WEFT_RING_MIN);
	for (uint32_t at = WEFT_RING_START; at < SIZE; at += WEFT_CACHE_LINE) {
		writer.ring->tail = writer.head = writer.end = at;
		writer.extent = writer.committed = SIZE;
		cr_assert_eq(make_room(longest), WEFT_RING_FITS, "at %u", at);
	}
}

static void shrink(void)
{
	for (int step = 0; step < 2 && writer.committed > WEFT_RING_MIN; step++) {
		drain();
		cr_assert(weft_ring_is_drained(&writer));
		weft_ring_shrink(&writer);
		/* Traffic may return between the two steps. */
		if (!random_below(4))
			return;
	}
	cr_assert_eq(committed, WEFT_RING_MIN);
}

/* A writer that is told to wait must be woken, and one that finds the ring empty must not wait. */
static void put_or_wait(uint32_t size, size_t *waits)
{
	enum weft_ring_room room = put(size);

	if (room == WEFT_RING_TOO_SMALL)
		cr_assert(fakes.out_of_memory && taken == written);
	if (room != WEFT_RING_FULL || random_below(4))
		return;
	++*waits;
	for (int turns = 0; room == WEFT_RING_FULL; turns++) {
		cr_assert(turns < 2 && drain());
		room = put(size);
	}
}

Test(ring, any_mixture_of_steps_delivers_each_record_once_and_in_order)
{
	size_t waits = 0, shrinks = 0;

	for (int phase = 0; phase < 1500; phase++) {
		uint32_t longest = LONGEST >> random_below(10);
		size_t writes = 20 + random_below(70);

		fakes.out_of_memory = !random_below(4);
		for (int step = 0; step < 200; step++) {
			if (random_below(100) < writes)
				put_or_wait(draw_size(longest), &waits);
			else if (take() && random_below(2))
				weft_ring_tell(&reader);
		}
		cr_assert_eq(writer.committed, committed);
		if (random_below(3) || committed == WEFT_RING_MIN)
			continue;
		shrink();
		shrinks++;
	}
	drain();
	cr_expect(waits > 100 && wraps > 1000 && shrinks > 100);
}

/* Each line of each payload looks like the header that the reader will next expect there. */
Test(ring, bytes_of_an_earlier_lap_never_pass_for_a_record)
{
	const uint32_t lines = 8, size = lines * WEFT_CACHE_LINE - WEFT_RECORD_HEADER;

	/* The stamps wrap on the way. */
	writer.stamp = reader.stamp = WEFT_RECORD_STAMPS - 200;
	for (int i = 0; i < 5000; i++) {
		uint32_t next = draw_size(size);

		cr_assert_eq(make_room(next), WEFT_RING_FITS);
		drain();
		for (uint32_t at = WEFT_RING_START; at < WEFT_RING_MIN; at += WEFT_CACHE_LINE) {
			if (at != writer.head)
				*weft_ring_header(writer.ring, at) =
					(writer.stamp + 2) & WEFT_RECORD_STAMPS;
		}
		cr_assert_eq(put(next), WEFT_RING_FITS);
		drain();
	}
	cr_expect(wraps > 10 && writer.stamp < 20000);
}

Test(ring, a_record_is_invisible_until_it_is_published)
{
	memset(weft_ring_bytes(writer.ring, writer.head), 0xff, 1000);
	cr_expect(!weft_ring_peek(&reader));
	weft_ring_publish(&writer, WEFT_RECORD_PACKET, 1000, writer.head + weft_record_span(1000));
	cr_expect(weft_ring_peek(&reader));
}

Test(ring, no_header_leads_the_reader_out_of_the_ring)
{
	size_t refused = 0;

	weft_shm_pages_commit(memory + WEFT_RING_MIN, SIZE - WEFT_RING_MIN);
	for (int i = 0; i < 50000; i++) {
		const uint32_t sizes[] = { draw_size(SIZE), (uint32_t)next_random(),
					   UINT32_MAX - draw_size(200),
					   SIZE - reader.next - draw_size(200) };
		struct weft_record record;

		*weft_ring_header(reader.ring, reader.next) = reader.stamp | random_below(5) << 24 |
							      (uint64_t)sizes[random_below(4)]
								      << 32;
		if (!weft_ring_take(&reader, weft_ring_peek(&reader), &record))
			refused++;
		else if (record.bytes + record.size > memory + SIZE || reader.next >= SIZE)
			cr_assert_fail("a record of %u bytes is taken", record.size);
		if (reader.next > SIZE - 200)
			reader.next = WEFT_RING_START;
	}
	cr_expect(refused > 10000 && refused < 45000);
}

Test(ring, no_tail_leads_the_writer_out_of_its_pages)
{
	size_t fitted = 0;

	for (int i = 0; i < 100000; i++) {
		const uint32_t tails[] = { (uint32_t)next_random(), draw_size(SIZE), writer.head,
					   writer.head + draw_size(200) - 100 };
		uint32_t size = draw_size(LONGEST >> random_below(8));

		writer.ring->tail = tails[random_below(4)];
		fakes.out_of_memory = !random_below(3);
		if (!random_below(20) && weft_ring_is_drained(&writer)) {
			weft_ring_shrink(&writer);
		} else if (make_room(size) == WEFT_RING_FITS) {
			weft_ring_write(&writer, WEFT_RECORD_DATA, noise, size);
			fitted++;
		}
		if (writer.head < WEFT_RING_START || writer.head >= committed)
			cr_assert_fail("the head is at %u of %zu", writer.head, committed);
	}
	cr_expect(fitted > 30000);
}
