/*
 * Memory goes back when its use ends, and the application's heap is left alone. These tests look
 * at resident pages, so they cannot be built with a sanitizer.
 */
#include <malloc.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "harness/test.h"

#define BACKLOG 400000
#define SLACK (6 * MIB)
#define PIECE (32 * KIB)
#define PIECES 512

static size_t resident_bytes(void)
{
	FILE *file = fopen("/proc/self/statm", "r");
	char line[256];

	check(file && fgets(line, sizeof(line), file));
	fclose(file);
	return strtoul(strchr(line, ' '), NULL, 10) * (size_t)getpagesize();
}

/* Turns malloc's trimming off for good, as MPI libraries do to keep their registrations valid. */
static void turn_trimming_off(void)
{
	check(mallopt(M_TRIM_THRESHOLD, -1) && mallopt(M_MMAP_MAX, 0));
	/* What earlier tests freed must not hide the growth that this one looks for. */
	malloc_trim(0);
}

static void await_shrinking(size_t before)
{
	during("%zu KiB were resident before, and %zu at the peak", before / KIB,
	       resident_bytes() / KIB);
	await(resident_bytes() < before + SLACK);
}

API_TEST(memory, of_a_backlog_of_completions_goes_back)
{
	struct node *node = NODE(.unpolled = true);
	struct fi_msg_tagged peek = { .addr = FI_ADDR_UNSPEC };
	struct fi_context2 *contexts = mmap(NULL, BACKLOG * sizeof(*contexts), PROT_NONE,
					    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	size_t before;

	turn_trimming_off();
	before = resident_bytes();
	must(fi_recv(node->ep, NULL, 0, NULL, FI_ADDR_UNSPEC, node));
	for (size_t i = 0; i < BACKLOG; i++) {
		peek.context = contexts + i;
		must(fi_trecvmsg(node->ep, &peek, FI_PEEK));
	}
	check(resident_bytes() > before + 3 * SLACK);
	/* This receive's entry was reserved first, and must survive every resize of the queue. */
	must(fi_cancel(&node->ep->fid, node));
	for (size_t i = 0; i <= BACKLOG; i++) {
		struct fi_cq_err_entry entry = { 0 };

		check_equal(fi_cq_readerr(node->cq, &entry, 0), 1);
		check(entry.op_context == (i < BACKLOG ? (void *)(contexts + i) : node));
	}
	await_shrinking(before);
	must(munmap(contexts, BACKLOG * sizeof(*contexts)));
}

API_TEST(memory, of_a_backlog_of_events_goes_back)
{
	struct node *node = NODE(.stage = STAGE_DOMAIN);
	struct fi_eq_entry entry = { 0 };
	struct fid_eq *eq;
	uint32_t type;
	size_t before;

	turn_trimming_off();
	must(fi_eq_open(node->fabric, &(struct fi_eq_attr){ .flags = FI_WRITE }, &eq, NULL));
	keep(&eq->fid);
	before = resident_bytes();
	for (entry.data = 0; entry.data < BACKLOG; entry.data++)
		check_equal(fi_eq_write(eq, FI_NOTIFY, &entry, sizeof(entry), 0), sizeof(entry));
	check(resident_bytes() > before + 3 * SLACK);
	for (size_t i = 0; i < BACKLOG; i++) {
		check_equal(fi_eq_read(eq, &type, &entry, sizeof(entry), 0), sizeof(entry));
		check_equal(entry.data, i);
	}
	await_shrinking(before);
}

static void flood(struct node *node, size_t count)
{
	static char bytes[4000];
	struct fi_cq_tagged_entry entry;
	ssize_t ret;

	for (size_t i = 0; i < count; i++) {
		await((ret = fi_inject(node->ep, bytes, sizeof(bytes), address_of(node, node))) !=
		      -FI_EAGAIN);
		must(ret);
	}
	await_unexpected(node, count);
	for (size_t i = 0; i < count; i++) {
		must(fi_recv(node->ep, bytes, sizeof(bytes), NULL, FI_ADDR_UNSPEC, NULL));
		check_equal(fi_cq_read(node->cq, &entry, 1), 1);
	}
}

static bool is_resident(uintptr_t address)
{
	unsigned char state;

	must(mincore((void *)(address - address % (uintptr_t)getpagesize()), 1, &state));
	return state & 1;
}

API_TEST(memory, of_unexpected_messages_goes_back_and_the_heap_of_the_program_stays)
{
	struct node *node = NODE(.unpolled = true);
	static volatile uintptr_t pieces[PIECES];
	size_t before;

	turn_trimming_off();
	flood(node, 1);
	for (size_t i = 0; i < PIECES; i++)
		pieces[i] = (uintptr_t)memset(allocate(PIECE), 1, PIECE);
	before = resident_bytes();
	flood(node, 8000);
	for (size_t i = 0; i < PIECES; i++)
		free((void *)pieces[i]);
	await_shrinking(before);
	for (size_t i = 0; i < PIECES; i++)
		check(is_resident(pieces[i] + PIECE / 2));
}
