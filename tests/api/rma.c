/* Reads and writes: fi_rma(3). */
#include "harness/test.h"

#define OFFSET 13

/* Waits for the write, which must have changed its own bytes of a blank region, and no others. */
static void check_written(struct op *write, const struct region *region)
{
	size_t start = write->transfer.offset, end = start + write->transfer.size;

	succeeds(write);
	check(is_written(write, region));
	check(is_blank(region->bytes, start) && is_blank(region->bytes + end, region->size - end));
	memset(region->bytes + start, BLANK, end - start);
	op_free_buffers(write);
}

static void move_all_sizes(struct node *from, struct node *to)
{
	for (size_t size = 0; size != NO_MORE_SIZES; size = next_size(size)) {
		struct region *region = region_open(to, size + 2 * OFFSET, REMOTE_ACCESS);
		unsigned pattern;

		during("%zu bytes", size);
		check_written(WRITE(from, region, .size = size, .offset = OFFSET), region);
		pattern = region_fill(region);
		reads(READ(from, region, .size = size, .offset = 2 * OFFSET), pattern);
	}
}

TOUR_TEST(rma, at_all_sizes)
{
	struct node *a = NODE();

	move_all_sizes(a, NODE(.empty_av = true));
}

API_TEST(rma, to_oneself_and_by_copied_frames)
{
	struct node *a = NODE(), *b = NODE(.settings = "ZERO_COPY=0");

	move_all_sizes(a, a);
	move_all_sizes(a, b);
	move_all_sizes(b, a);
}

TOUR_TEST(rma, every_call)
{
	struct node *a = NODE(), *b = NODE();
	struct region *sink = region_open(b, LARGE, FI_REMOTE_WRITE);
	struct region *source = region_open(b, LARGE, FI_REMOTE_READ);
	unsigned pattern = region_fill(source);

	for (size_t i = 0; i <= PROTOCOLS; i++) {
		size_t size = i < PROTOCOLS ? protocol_size(i) : 0;
		enum call last =
			size > a->info->tx_attr->inject_size ? CALL_DATA : CALL_INJECT_DATA;

		for (enum call call = CALL_PLAIN; call <= last; call++) {
			size_t pieces = call == CALL_VECTOR || call == CALL_MSG ? 3 : 0;
			struct op *write =
				WRITE(a, sink, size, pieces, .call = call, .data = WIDE_DATA,
				      .flags = call == CALL_MSG && i & 1 ? FI_REMOTE_CQ_DATA : 0);

			during("%zu bytes by call %d", size, call);
			if (op_has_data(write)) {
				struct completion result = next_entry(b);

				check_equal(result.entry.flags,
					    FI_RMA | FI_REMOTE_WRITE | FI_REMOTE_CQ_DATA);
				check(!result.entry.op_context && result.entry.data == WIDE_DATA);
				check(result.entry.len == size &&
				      result.source == address_of(b, a));
				check(is_written(write, sink));
			}
			succeeds(call < CALL_INJECT ? write : READ(a, source, .flags = FI_FENCE));
			check(is_written(write, sink));
			if (call <= CALL_MSG)
				reads(READ(a, source, size, pieces, .call = call), pattern);
		}
	}
}

TOUR_TEST(rma, vectors_of_every_shape)
{
	struct node *a = NODE(), *b = NODE();
	struct region *sink = region_open(b, LARGE + OFFSET, FI_REMOTE_WRITE);
	struct region *source = region_open(b, LARGE + OFFSET, FI_REMOTE_READ);
	size_t pieces = a->info->tx_attr->iov_limit, ranges = a->info->tx_attr->rma_iov_limit;
	unsigned pattern = region_fill(source);

	for (size_t i = 0; i < PROTOCOLS * pieces * ranges; i++) {
		struct transfer transfer = { protocol_size(i), .pieces = 1 + i / PROTOCOLS % pieces,
					     .offset = OFFSET,
					     .ranges = 1 + i / PROTOCOLS / pieces };

		during("%zu bytes, %zu pieces, %zu ranges", transfer.size, transfer.pieces,
		       transfer.ranges);
		check_written(remote_write(a, sink, &transfer), sink);
		reads(remote_read(a, source, &transfer), pattern);
	}
}

API_TEST(rma, one_bad_range_of_several_stops_the_whole_write)
{
	static char memory[2 * LARGE];
	struct node *a = NODE(), *b = NODE();
	struct region *one = region_open(b, LARGE, FI_REMOTE_WRITE);
	struct region *other = region_open(b, LARGE, FI_REMOTE_WRITE);

	for (size_t size = SMALL; size <= LARGE; size += LARGE - SMALL) {
		struct fi_rma_iov ranges[] = { { 0, size, one->key }, { LARGE, size, other->key } };
		struct iovec iov = { memory, 2 * size };
		struct fi_msg_rma msg = { &iov, NULL, 1, address_of(a, b), ranges, 2, NULL, 0 };
		unsigned before = region_fill(one), pattern = pattern_new();

		pattern_fill(memory, 2 * size, pattern, 0);
		must(fi_writemsg(a->ep, &msg, 0));
		check_equal(next_entry(a).entry.err, FI_EACCES);
		check(pattern_matches(one->bytes, LARGE, before, 0));

		ranges[1].addr = 0;
		must(fi_writemsg(a->ep, &msg, 0));
		check_equal(next_entry(a).entry.err, 0);
		check(pattern_matches(one->bytes, size, pattern, 0));
		check(pattern_matches(other->bytes, size, pattern, size));
	}
}

TOUR_TEST(rma, a_bad_target_fails_that_operation_alone)
{
	struct node *a = NODE(), *b = NODE();
	struct region *good = region_open(b, LARGE, REMOTE_ACCESS);
	struct region *open = region_open(b, LARGE, REMOTE_ACCESS), unknown = *open;
	struct region *readable = region_open(b, LARGE, FI_REMOTE_READ);
	struct region *writable = region_open(b, LARGE, FI_REMOTE_WRITE);

	unknown.key ^= 1ULL << 63;
	for (size_t i = 0; i < 2 * PROTOCOLS; i++) {
		__typeof__(remote_read) *start = i & 1 ? remote_read : remote_write;
		size_t size = protocol_size(i / 2);
		struct op *send = SEND(a, b, .size = LARGE);
		struct op *bad[] = {
			start(a, &unknown, &(struct transfer){ size, .flags = FI_REMOTE_CQ_DATA }),
			start(a, open, &(struct transfer){ size, .offset = LARGE - size + 1 }),
			start(a, open, &(struct transfer){ size, .offset = SIZE_MAX - 7 }),
			start(a, i & 1 ? writable : readable, &(struct transfer){ .size = size }),
		};
		struct op *write = WRITE(a, good, .size = size);

		during("%zu bytes, reading %zu", size, i & 1);
		check(names_node(fails(bad[0], FI_ENOKEY, FI_WEFT_BAD_KEY)->detail, b));
		fails(bad[1], FI_EACCES, FI_WEFT_BAD_RANGE);
		fails(bad[2], FI_EACCES, FI_WEFT_BAD_RANGE);
		fails(bad[3], FI_EACCES, FI_WEFT_BAD_ACCESS);
		check_written(write, good);
		delivers(send, RECEIVE(b, .size = LARGE));
	}
	WRITE(a, readable, .size = SMALL, .call = CALL_INJECT);
	check_equal(next_entry(a).entry.err, FI_EACCES);
	check(is_blank(open->bytes, LARGE) && is_blank(readable->bytes, LARGE));
	check_equal(totals(a).breaks, 0);
}

API_TEST(rma, thousands_at_once_in_both_directions)
{
	struct node *pair[] = { NODE(), NODE() };
	struct region *sinks[2], *sources[2];
	struct op *ops[4000];
	unsigned patterns[2];

	for (size_t i = 0; i < 2; i++) {
		sinks[i] = region_open(pair[!i], COUNT_OF(ops) * SMALL, FI_REMOTE_WRITE);
		sources[i] = region_open(pair[!i], LARGE, FI_REMOTE_READ);
		patterns[i] = region_fill(sources[i]);
	}
	for (size_t i = 0; i < COUNT_OF(ops); i++) {
		if (i & 2)
			ops[i] = READ(pair[i & 1], sources[i & 1], .size = i % 101 ? 3000 : LARGE);
		else
			ops[i] = WRITE(pair[i & 1], sinks[i & 1], .size = SMALL,
				       .offset = i * SMALL);
	}
	for (size_t i = 0; i < COUNT_OF(ops); i++) {
		succeeds(ops[i]);
		if (i & 2)
			reads(ops[i], patterns[i & 1]);
		else
			check(is_written(ops[i], sinks[i & 1]));
	}
}

static void is_served_if(bool permitted, struct op *op)
{
	if (permitted)
		succeeds(op);
	else
		fails(op, FI_EACCES, FI_WEFT_BAD_ACCESS);
}

API_TEST(rma, an_endpoint_serves_only_what_its_capabilities_name)
{
	static const uint64_t served[] = {
		0,
		FI_RMA | FI_ATOMIC | FI_READ | FI_WRITE,
		FI_RMA | FI_ATOMIC | FI_REMOTE_READ,
		FI_RMA | FI_ATOMIC | FI_REMOTE_WRITE,
		FI_RMA | REMOTE_ACCESS,
		FI_ATOMIC | REMOTE_ACCESS,
	};
	struct node *a = NODE(), *whole = NODE();
	struct region *region = region_open(whole, LARGE, REMOTE_ACCESS);
	uint64_t word = 0, before;

	/* Narrowed for the whole endpoint, or for its receive context alone. */
	for (size_t i = 0; i < 2 * COUNT_OF(served); i++) {
		uint64_t caps = served[i / 2];
		bool reads = caps & FI_REMOTE_READ, writes = caps & FI_REMOTE_WRITE;
		struct region narrow = *region;

		during("caps %#lx, context %zu", caps, i % 2);
		if (i % 2 && caps && !(caps & REMOTE_ACCESS))
			continue;
		narrow.node =
			NODE(.stage = STAGE_DOMAIN, .domain_of = whole, .caps = i % 2 ? 0 : caps,
			     .without_caps = i % 2 ? 0 : (FI_RMA | FI_ATOMIC) & ~caps);
		if (i % 2)
			narrow.node->info->rx_attr->caps = FI_TAGGED | FI_RECV | caps;
		node_open_queues(narrow.node);
		node_open_endpoint(narrow.node);
		node_bind(narrow.node);
		node_enable(narrow.node);
		for (size_t size = SMALL; size <= LARGE; size += LARGE - SMALL) {
			unsigned pattern = region_fill(region);

			is_served_if(caps & FI_RMA && reads, READ(a, &narrow, .size = size));
			is_served_if(caps & FI_RMA && writes, WRITE(a, &narrow, .size = size));
			check_equal(pattern_matches(region->bytes, size, pattern, 0),
				    !(caps & FI_RMA && writes));
		}
		is_served_if(caps & FI_ATOMIC && writes,
			     ATOMIC(a, &narrow, ONE_WORD, .op = FI_SUM, .operand = &word));
		is_served_if(caps & FI_ATOMIC && reads,
			     ATOMIC(a, &narrow, ONE_WORD, .op = FI_ATOMIC_READ, .operand = &word,
				    .result = &before));
	}
	succeeds(WRITE(a, region, .size = LARGE));
}
