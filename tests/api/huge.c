/*
 * Transfers beyond 4 GiB. Only a buffer's ends are real memory; the rest maps a few pages many
 * times.
 */
#include <sys/mman.h>
#include <unistd.h>

#include "harness/test.h"

#define VIEW (2 * MIB)
#define SPAN (((size_t)4 << 30) + 2 * VIEW)
#define SIZE (SPAN - 1)
/* The last two views lie beyond 4 GiB, where a 32-bit offset would wrap to the first two. */
#define END (2 * VIEW)

static uint8_t *span_new(void)
{
	uint8_t *span = mmap(NULL, SPAN, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	int fd = memfd_create("view", 0);

	check(span != MAP_FAILED && fd >= 0);
	must(ftruncate(fd, VIEW));
	for (size_t at = END; at < SPAN - END; at += VIEW)
		check(mmap(span + at, VIEW, PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_FIXED | MAP_POPULATE, fd, 0) == span + at);
	must(close(fd));
	return span;
}

static uint8_t *source_new(void)
{
	uint8_t *source = span_new();

	pattern_fill(source, END + VIEW, pattern_new(), 0);
	pattern_fill(source + SPAN - END, END, pattern_new(), 0);
	return source;
}

static void check_arrived(struct op *op, uint8_t *sink, const uint8_t *source)
{
	/* The deadline restarts whenever the transfer has moved. */
	while (is_pending(op)) {
		struct fi_weft_counters before = totals(op->node);

		await(!is_pending(op) ||
		      totals(op->node).direct_bytes + totals(op->node).copied_bytes >
			      before.direct_bytes + before.copied_bytes);
	}
	check(!memcmp(sink, source, END + VIEW));
	check(!memcmp(sink + SPAN - END, source + SPAN - END, END - 1));
	check_equal(sink[SIZE], 0);
}

API_TEST(huge, a_message)
{
	uint8_t *source, *sink;
	struct op *send, *receive;
	struct node *a, *b;

	needs(BACKEND_SPEED);
	a = NODE();
	b = NODE();
	source = source_new();
	sink = span_new();
	send = SEND(a, b, .size = SIZE, .memory = source);
	await_unexpected(b, 1);
	describes(RECEIVE(b, .flags = FI_PEEK), send);
	receive = RECEIVE(b, .size = SPAN, .memory = sink);
	check_arrived(receive, sink, source);
	delivers(send, receive);
	delivers(SEND(a, b, .size = SIZE, .memory = source), RECEIVE(b, .size = SMALL));
}

API_TEST(huge, a_read_by_copied_frames_and_a_write_far_in)
{
	struct region region = { .size = SPAN };
	struct op *read, *write;
	struct node *a;
	uint8_t *sink;

	needs(BACKEND_SPEED);
	a = NODE(.settings = "ZERO_COPY=0");
	region.node = NODE();
	region.bytes = source_new();
	sink = span_new();
	must(fi_mr_reg(region.node->domain, region.bytes, SPAN, REMOTE_ACCESS, 0, 0, 0, &region.mr,
		       NULL));
	keep(&region.mr->fid);
	read = READ(a, &region, .size = SIZE, .memory = sink);
	check_arrived(read, sink, region.bytes);
	succeeds(read);
	write = WRITE(a, &region, .size = LARGE, .offset = SPAN - LARGE);
	succeeds(write);
	check(is_written(write, &region));
}
