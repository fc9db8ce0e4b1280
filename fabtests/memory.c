/* Application memory that cannot be registered, or that changes under a cached registration. */
#include <sys/mman.h>

#include "harness/script.h"

#define SIZE (512 * KIB)

enum change {
	REMAP,
	MOVE_IN,
	DISCARD,
	CHANGE_COUNT,
};

static void *map(void *address)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED_NOREPLACE : 0);
	void *memory = mmap(address, SIZE, PROT_READ | PROT_WRITE, flags, -1, 0);

	require_that(memory != MAP_FAILED);
	return memory;
}

static void send_read_only(struct node *node, void *rank)
{
	static const size_t sizes[] = { 8, 9000, SIZE };
	struct batch batch = { .kind = SEND, .rank = *(unsigned *)rank, .count = 1 };

	for (uint32_t i = 0; i < COUNT_OF(sizes); i++) {
		batch.buffer = map(NULL);
		batch.size = sizes[i];
		payload_fill(batch.buffer, batch.size, node->rank, i);
		must_system(mprotect(batch.buffer, SIZE, PROT_READ));
		traffic_post(node, &batch);
		traffic_finish(node);
		must_system(munmap(batch.buffer, SIZE));
	}
}

static void send_from_read_only_memory(void)
{
	struct actor *sender, *receiver;

	start_pair(&sender, &receiver, NULL);
	actor_order(sender, send_read_only, &receiver->rank, sizeof(receiver->rank));
	post(receiver, RECEIVE, sender, 1, .size = 8);
	post(receiver, RECEIVE, sender, 1, .size = 9000);
	post(receiver, RECEIVE, sender, 1, .size = SIZE);
	finish_both(sender, receiver);
	expect_quiet(sender);
}

static void replace_pages(void *memory, enum change change)
{
	if (change == REMAP) {
		must_system(munmap(memory, SIZE));
		map(memory);
	} else if (change == MOVE_IN) {
		require_that(mremap(map(NULL), SIZE, SIZE, MREMAP_MAYMOVE | MREMAP_FIXED, memory) ==
			     memory);
	} else {
		must_system(madvise(memory, SIZE, MADV_DONTNEED));
	}
}

static void transfer_through_one_address(struct node *node, void *argument)
{
	struct batch *batch = argument;

	batch->buffer = map(NULL);
	for (uint32_t i = 0; i <= 2 * CHANGE_COUNT; i++) {
		if (batch->kind == SEND)
			payload_fill(batch->buffer, SIZE, node->rank, i);
		traffic_post(node, batch);
		traffic_finish(node);
		replace_pages(batch->buffer, i % CHANGE_COUNT);
	}
}

/* Returns the bytes that went by the core's RMA. */
static uint64_t transfer_while_pages_change(void)
{
	struct batch batch = { .count = 1, .size = SIZE };
	struct actor *pair[2];

	start_pair(&pair[0], &pair[1], NULL);
	for (unsigned i = 0; i < 2; i++) {
		batch.kind = i ? RECEIVE : SEND;
		batch.rank = pair[!i]->rank;
		actor_order(pair[i], transfer_through_one_address, &batch, sizeof(batch));
	}
	actor_await(pair[0]);
	return counters(pair[1]).direct_bytes;
}

/* Guards against a registration cache that moves the bytes of pages long unmapped. */
static void new_pages_at_the_same_address(void)
{
	require(transfer_while_pages_change() > 0 || over_sockets(), "nothing was registered");
}

static void new_pages_without_zero_copy(void)
{
	set_parameter("ZERO_COPY", "0");
	require_that(transfer_while_pages_change() == 0);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(send_from_read_only_memory),
		CASE(new_pages_at_the_same_address),
		CASE(new_pages_without_zero_copy),
	};

	return suite_main(argc, argv, cases, COUNT_OF(cases), 2);
}
