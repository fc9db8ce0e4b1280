/* Application memory that cannot be registered, or that changes under a cached registration. */
#include <stdlib.h>
#include <sys/mman.h>

#include "harness/script.h"

#define SIZE (512 * KIB)

enum change {
	REMAP,
	MOVE_OUT,
	DISCARD,
	MOVE_IN,
};

/* Far below other mappings, so that no thread takes the address while it is unmapped. */
#define FAR_ADDRESS ((void *)0x200000000000)

struct transfers {
	struct batch batch;
	enum change first, last;
};

static void *map(void *address)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED_NOREPLACE : 0);
	void *memory = mmap(address, SIZE, PROT_READ | PROT_WRITE, flags, -1, 0);

	check(memory != MAP_FAILED);
	return memory;
}

static void send_read_only(struct node *node, void *rank)
{
	static const size_t sizes[] = { 8, 9000, SIZE };
	struct batch batch = { .kind = SEND, .rank = *(unsigned *)rank, .count = 1 };

	for (uint32_t i = 0; i < COUNT_OF(sizes); i++) {
		batch.buffer = map(NULL);
		batch.size = sizes[i];
		pattern_fill(batch.buffer, batch.size, pattern_of(node->rank, i), 0);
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

static void move(void *from, void *to)
{
	check(mremap(from, SIZE, SIZE, MREMAP_MAYMOVE | MREMAP_FIXED, to) == to);
}

static void replace_pages(void *memory, enum change change)
{
	if (change == REMAP) {
		must_system(munmap(memory, SIZE));
		map(memory);
	} else if (change == MOVE_OUT) {
		move(memory, map(NULL));
		map(memory);
	} else if (change == MOVE_IN) {
		move(map(NULL), memory);
	} else {
		must_system(madvise(memory, SIZE, MADV_DONTNEED));
	}
}

static void transfer_through_one_address(struct node *node, void *argument)
{
	struct transfers *transfers = argument;
	struct batch *batch = &transfers->batch;
	const uint32_t changes = transfers->last - transfers->first + 1;

	batch->buffer =
		mmap(FAR_ADDRESS, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	check(batch->buffer != MAP_FAILED);
	for (uint32_t i = 0; i <= 2 * changes; i++) {
		if (batch->kind == SEND)
			pattern_fill(batch->buffer, SIZE, pattern_of(node->rank, i), 0);
		traffic_post(node, batch);
		traffic_finish(node);
		replace_pages(batch->buffer, transfers->first + i % changes);
	}
}

/* Returns the bytes that went by RMA reads. */
static uint64_t transfer_while_pages_change(enum change first, enum change last)
{
	struct transfers transfers = { { .count = 1, .size = SIZE }, first, last };
	struct actor *pair[2];

	start_pair(&pair[0], &pair[1], NULL);
	for (unsigned i = 0; i < 2; i++) {
		transfers.batch.kind = i ? RECEIVE : SEND;
		transfers.batch.rank = pair[!i]->rank;
		actor_order(pair[i], transfer_through_one_address, &transfers, sizeof(transfers));
	}
	actor_await(pair[0]);
	return counters(pair[1]).direct_bytes;
}

/* Guards against a registration cache that moves the bytes of pages long unmapped. */
static void new_pages_at_the_same_address(void)
{
	check(transfer_while_pages_change(REMAP, DISCARD) > 0);
}

static void pages_moved_onto_the_address(void)
{
	check(transfer_while_pages_change(MOVE_IN, MOVE_IN) > 0);
}

static void new_pages_under_the_userfaultfd_monitor(void)
{
	need_core();
	if (over_sockets())
		skip("this core has no registration cache");
	must_system(setenv("FI_MR_CACHE_MONITOR", "userfaultfd", 1));
	check(transfer_while_pages_change(REMAP, MOVE_IN) > 0);
}

static void new_pages_without_zero_copy(void)
{
	set_parameter("ZERO_COPY", "0");
	check(transfer_while_pages_change(REMAP, MOVE_IN) == 0);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(send_from_read_only_memory),   CASE(new_pages_at_the_same_address),
		CASE(pages_moved_onto_the_address), CASE(new_pages_under_the_userfaultfd_monitor),
		CASE(new_pages_without_zero_copy),
	};

	return suite_main(argc, argv, cases, COUNT_OF(cases), 2);
}
