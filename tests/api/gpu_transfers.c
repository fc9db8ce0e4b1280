/* Transfers with a GPU's own memory. They run alike with the stand-in driver and with a real one.
 */
#include "harness/gpu_buffers.h"

#define SPARE ((size_t)64)

/* Which ends of a transfer are on the GPU. */
enum ends {
	SOURCE = 1,
	SINK = 2,
	BOTH = SOURCE | SINK,
};

static void pass(struct node *a, struct node *b, enum ends ends, enum arrival arrival, size_t size,
		 size_t room)
{
	uint8_t *source = buffer_new(size + 1, ends & SOURCE);
	uint8_t *sink = buffer_new(room + SPARE, ends & SINK);
	size_t taken = size < room ? size : room;
	unsigned pattern = pattern_new();

	during("ends %d, arrival %d, %zu bytes into %zu", ends, arrival, size, room);
	buffer_write(source, size, pattern, 0);
	exchange(a, b, arrival, (&(struct transfer){ .size = size, .memory = source }),
		 (&(struct transfer){ .size = room, .memory = sink }));
	check(buffer_has(sink, taken, pattern, 0, room - taken + SPARE));
	buffer_free(source, ends & SOURCE);
	buffer_free(sink, ends & SINK);
}

static void pass_all(struct node *a, struct node *b)
{
	for (size_t size = 0; size != NO_MORE_SIZES; size = next_size(size)) {
		for (enum ends ends = SOURCE; ends <= BOTH; ends++) {
			pass(a, b, ends, EXPECTED, size, size + SPARE);
			pass(a, b, ends, UNEXPECTED, size, size - size / 3);
		}
	}
}

TOUR_TEST(gpu, messages)
{
	pass_all(GPU_NODE(), GPU_NODE());
}

API_TEST(gpu, messages_to_oneself)
{
	struct node *self = GPU_NODE();

	allow_core_traffic();
	pass_all(self, self);
}

API_TEST(gpu, messages_without_zero_copy)
{
	pass_all(GPU_NODE(.settings = "ZERO_COPY=0"), GPU_NODE(.settings = "ZERO_COPY=0"));
}

API_TEST(gpu, peer_without_the_capability)
{
	struct node *a = GPU_NODE(), *plain = NODE(.without_caps = FI_HMEM);

	pass(a, plain, SOURCE, EXPECTED, huge_size(), huge_size());
	pass(plain, a, SINK, EXPECTED, huge_size(), huge_size());
}

/* Each element of either vector is on the host or on a GPU, and the two are cut at other places. */
API_TEST(gpu, mixed_vectors)
{
	struct node *a = GPU_NODE(), *b = GPU_NODE();
	const size_t units[] = { 3, 5000, 300001 };

	for (size_t turn = 0; turn < 2 * COUNT_OF(units); turn++) {
		size_t unit = units[turn / 2];
		struct iovec from[4], to[4];
		unsigned pattern = pattern_new();
		struct op *sent = op_loose(), *received = op_loose();

		during("turn %zu", turn);
		for (size_t i = 0, offset = 0; i < 4; offset += from[i++].iov_len) {
			from[i] = (struct iovec){ buffer_new((i + 1) * unit, (i + turn) % 2),
						  (i + 1) * unit };
			to[i] = (struct iovec){ buffer_new((4 - i) * unit, i != turn % 4),
						(4 - i) * unit };
			buffer_write(from[i].iov_base, from[i].iov_len, pattern, offset);
		}
		must(fi_recvv(b->ep, to, NULL, 4, FI_ADDR_UNSPEC, received));
		must(fi_sendv(a->ep, from, NULL, 4, address_of(a, b), sent));
		check_equal(next_entry(a).entry.err, 0);
		check_equal(next_entry(b).entry.len, 10 * unit);
		for (size_t i = 0, offset = 0; i < 4; offset += to[i++].iov_len) {
			check(buffer_has(to[i].iov_base, to[i].iov_len, pattern, offset, 0));
			buffer_free(from[i].iov_base, (i + turn) % 2);
			buffer_free(to[i].iov_base, i != turn % 4);
		}
	}
}

API_TEST(gpu, vector_on_two_gpus)
{
	needs_standin();
	struct node *a = GPU_NODE(), *b = GPU_NODE();
	uint8_t *source = guarded_new(2 * LARGE), *sink = guarded_new(2 * LARGE);

	for (size_t half = SMALL; half <= LARGE; half += LARGE - SMALL) {
		const struct iovec from[] = { { standin_twin(source, 1), half },
					      { standin_twin(source + half, 0), half } };
		const struct iovec to[] = { { standin_twin(sink, 0), half - 1 },
					    { standin_twin(sink + half - 1, 1), half + 1 } };
		unsigned pattern = pattern_new();

		pattern_fill(source, 2 * half, pattern, 0);
		must(fi_recvv(b->ep, to, NULL, 2, FI_ADDR_UNSPEC, NULL));
		must(fi_sendv(a->ep, from, NULL, 2, address_of(a, b), NULL));
		check_equal(next_entry(a).entry.err, 0);
		check_equal(next_entry(b).entry.err, 0);
		pattern_check(sink, 2 * half, pattern);
	}
	guarded_free(source, 2 * LARGE);
	guarded_free(sink, 2 * LARGE);
}

TOUR_TEST(gpu, reads_and_writes)
{
	struct node *a = GPU_NODE(), *b = GPU_NODE();

	for (size_t size = 1; size != NO_MORE_SIZES; size = next_size(size)) {
		for (enum ends ends = SOURCE; ends <= BOTH; ends++) {
			uint8_t *source = buffer_new(size, ends & SOURCE);
			uint8_t *back = buffer_new(size + SPARE, ends & SOURCE);
			struct region region = region_of(b, buffer_new(size + SPARE, ends & SINK),
							 size, FI_HMEM_SYSTEM);
			unsigned pattern = pattern_new();

			during("ends %d, %zu bytes", ends, size);
			buffer_write(source, size, pattern, 0);
			succeeds(WRITE(a, &region, .size = size, .memory = source,
				       .flags = FI_DELIVERY_COMPLETE));
			check(buffer_has(region.bytes, size, pattern, 0, SPARE));
			succeeds(READ(a, &region, .size = size, .memory = back));
			check(buffer_has(back, size, pattern, 0, SPARE));
			release(&region.mr->fid);
			buffer_free(source, ends & SOURCE);
			buffer_free(back, ends & SOURCE);
			buffer_free(region.bytes, ends & SINK);
		}
	}
}

static uint64_t word_at(const void *place)
{
	uint64_t word;

	gpu_copy(&word, place, sizeof(word));
	return word;
}

TOUR_TEST(gpu, atomics)
{
	enum {
		TARGET,
		OPERAND,
		COMPARE,
		RESULT,
		WORDS
	};
	struct node *a = GPU_NODE(), *b = GPU_NODE();
	uint64_t *words = gpu_allocate(WORDS * sizeof(*words), false);
	struct region region = region_of(b, &words[TARGET], sizeof(*words), FI_HMEM_CUDA);

	gpu_copy(words, (uint64_t[WORDS]){ 30, 5, 40, 0 }, WORDS * sizeof(*words));
	succeeds(ATOMIC(a, &region, ONE_WORD, .op = FI_SUM, .operand = &words[OPERAND]));
	for (uint64_t before = 35; before <= 40; before += 5) {
		succeeds(ATOMIC(a, &region, ONE_WORD, .op = FI_CSWAP, .operand = &words[OPERAND],
				.compare = &words[COMPARE], .result = &words[RESULT]));
		check_equal(word_at(&words[RESULT]), before);
		check_equal(word_at(&words[TARGET]), before == 40 ? 5 : before);
		succeeds(ATOMIC(a, &region, ONE_WORD, .op = FI_SUM, .operand = &words[OPERAND],
				.result = &words[RESULT]));
	}
	check_equal(word_at(&words[RESULT]), 5);
	check_equal(word_at(&words[TARGET]), 10);
	release(&region.mr->fid);
	gpu_free(words);
}

/* All of it passes through locked pages, several copies at a time, and those pages are few. */
API_TEST(gpu, long_message_is_pipelined)
{
	struct standin *standin = needs_standin();
	size_t handles = standin->handles, size = 40 * MIB;
	struct node *a = GPU_NODE(), *b = GPU_NODE();

	standin->locked_copied = standin->pageable_copied = standin->most_queued = 0;
	pass(a, b, BOTH, EXPECTED, size, size);
	check_equal(standin->locked_copied, 2 * size);
	check_equal(standin->pageable_copied, 0);
	check(standin->most_queued > 1);
	check(standin->locked_bytes && standin->locked_bytes <= 17 * MIB);
	check_equal(totals(b).direct_bytes, size);
	ops_check();
	nodes_close();
	check_equal(standin->handles, handles);
}
