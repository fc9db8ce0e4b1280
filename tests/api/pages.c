/* Buffers whose pages are read-only, or change between two transfers. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "harness/test.h"

static void *map(void *place, size_t size)
{
	void *memory = mmap(place, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | (place ? MAP_FIXED : 0), -1, 0);

	check(memory != MAP_FAILED);
	return memory;
}

static void pass_from(struct node *from, struct node *to, void *memory, size_t size)
{
	struct op *receive = RECEIVE(to, .size = size);
	struct op *send = SEND(from, to, .size = size, .memory = memory);

	succeeds(receive);
	check(!memcmp(receive->landed, memory, size));
	delivers(send, receive);
}

TOUR_TEST(pages, that_are_read_only)
{
	struct node *a = NODE(), *b = NODE();
	struct region *region = region_open(b, LARGE, FI_REMOTE_WRITE);
	void *memory = map(NULL, LARGE);

	pattern_fill(memory, LARGE, pattern_new(), 0);
	must(mprotect(memory, LARGE, PROT_READ));
	for (size_t i = 0; i < PROTOCOLS; i++)
		pass_from(a, b, memory, protocol_size(i));
	succeeds(WRITE(a, region, .size = LARGE, .memory = memory));
	check(!memcmp(region->bytes, memory, LARGE));
	must(munmap(memory, LARGE));
}

enum change {
	UNCHANGED,
	MAPPED_ANEW,
	DROPPED,
	MOVED_OVER,
	REPLACED_UNSEEN, /* by a raw system call, which bypasses the C library */
};

/* A registration cache that misses a change of pages moves the old ones' bytes. */
static void change_pages(const char *settings, enum change last)
{
	struct node *a = NODE(.settings = settings), *b = NODE(.settings = settings);
	const size_t size = 256 * KIB;
	void *source = map(NULL, size), *sink = map(NULL, size);

	for (unsigned way = 0; way / 2 <= last; way++) {
		void *memory = way & 1 ? sink : source;
		unsigned pattern = pattern_new();
		struct op *receive;

		during("way %u", way);
		if (way / 2 == MAPPED_ANEW) {
			must(munmap(memory, size));
			map(memory, size);
		} else if (way / 2 == DROPPED) {
			must(madvise(memory, size, MADV_DONTNEED));
		} else if (way / 2 == MOVED_OVER) {
			check(mremap(map(NULL, size), size, size, MREMAP_MAYMOVE | MREMAP_FIXED,
				     memory) == memory);
		} else if (way / 2 == REPLACED_UNSEEN) {
			must(syscall(SYS_madvise, memory, size, MADV_DONTNEED));
		}
		pattern_fill(source, size, pattern, 0);
		receive = RECEIVE(b, .size = size, .memory = sink);
		delivers(SEND(a, b, .size = size, .memory = source), receive);
		check(pattern_matches(sink, size, pattern, 0));
	}
	must(munmap(source, size));
	must(munmap(sink, size));
}

TOUR_TEST(pages, that_are_new_at_an_old_address)
{
	change_pages("", REPLACED_UNSEEN);
}

API_TEST(pages, moved_to_an_old_address_without_zero_copy)
{
	change_pages("ZERO_COPY=0", MOVED_OVER);
}

/* A file's pages change under its mapping, with no call that names the mapping's address. */
TOUR_TEST(pages, of_a_file_that_is_truncated_or_loses_a_range)
{
	struct node *a = NODE(), *b = NODE();
	const size_t size = 256 * KIB;
	int file = memfd_create("pages", MFD_CLOEXEC);
	uint8_t *source, *sink;

	must(ftruncate(file, 2 * size));
	source = mmap(NULL, 2 * size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	check(source != MAP_FAILED);
	sink = source + size;
	for (unsigned round = 0; round < 3; round++) {
		unsigned pattern = pattern_new();
		struct op *receive;

		during("round %u", round);
		if (round == 1) {
			must(ftruncate(file, 0));
			must(ftruncate(file, 2 * size));
		} else if (round == 2) {
			must(fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
				       2 * size));
		}
		pattern_fill(source, size, pattern, 0);
		receive = RECEIVE(b, .size = size, .memory = sink);
		delivers(SEND(a, b, .size = size, .memory = source), receive);
		check(pattern_matches(sink, size, pattern, 0));
	}
	must(munmap(source, 2 * size));
	must(close(file));
}
